#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/device_taint.h"
#include "plan/drain/eviction_cost.h"

namespace dray::plan {

/// A pod that holds the cards or is on its way to them, or a claim on them that no known pod uses.
struct Holder : api::HolderStatus {
  /// "claim train-gpu", "2 nvidia.com/gpu"
  std::string holds;
  /// The PodDisruptionBudget in the way, if any.
  std::string budget;
  /// The flags that are needed to evict the pod or to leave it, and that were not given.
  api::Consent lacking;
  EvictionCost cost;
  /// The end of the time that a pod which runs to completion has been given. It stays set after that time.
  std::optional<Time> may_run_until;

  /// "pod ml/train-0 (claim train-gpu): terminating"
  [[nodiscard]] std::string line() const;
  /// The line for a dry run: "would evict pod ml/train-0 (claim train-gpu)".
  [[nodiscard]] std::string forecast() const;
  /// "; Job/train has 2 retries left, ..."; empty if the eviction costs nothing more, or the message says so already.
  [[nodiscard]] std::string remark() const;
  [[nodiscard]] bool is_plain_eviction() const { return hold == api::HoldReason::Evicting && message == "evicting"; }
};

/// Puts the holders that need a person first, and those that will leave by themselves last.
void sort_for_report(std::vector<Holder>& holders);

/// The flags that give this consent, such as "--force --delete-emptydir-data".
[[nodiscard]] std::string flags_for(const api::Consent& consent);
/// The consent that these holders need and that was not given.
[[nodiscard]] api::Consent consent_lacking(std::span<const Holder> holders);
[[nodiscard]] inline std::string flags_lacking(std::span<const Holder> holders) {
  return flags_for(consent_lacking(holders));
}
[[nodiscard]] api::Consent either_consent(api::Consent first, const api::Consent& second);

}  // namespace dray::plan
