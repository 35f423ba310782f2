#pragma once

// The first stage of a drain: finding the pods that use its cards or its node. The later stages are nearly the same for
// both scopes.

#include <map>
#include <string>
#include <vector>

#include "fleet/device_uses.h"
#include "plan/drain/arrivals.h"
#include "plan/drain/drain.h"

namespace dray::plan {

/// One pod with all its uses, or a claim that no known pod uses.
struct DrainCandidate {
  Holder holder;
  const api::Pod* pod = nullptr;
  /// The uses that the drain evicts a pod for, and those that it does not.
  std::vector<fleet::DeviceUse> evictable;
  std::vector<fleet::DeviceUse> others;
  /// When the drain first reached the pod, and how long its least tolerant claim lets it stay from then.
  Time reached_at;
  Duration toleration_period{};
  bool is_enforced = true;
  /// The claims on the cards that outlive the pod, so that a replacement would join them; each with its node.
  std::map<api::ObjectRef, std::string> shared_claims;

  void hold(api::HoldReason why, std::string message) {
    holder.hold = why;
    holder.message = std::move(message);
  }
  [[nodiscard]] bool is(api::HoldReason why) const { return holder.hold == why; }
  [[nodiscard]] bool is_leaving() const {
    return is(api::HoldReason::Terminating) || is(api::HoldReason::Stuck) || is(api::HoldReason::Releasing);
  }
};

/// The candidates, in the order of their names.
[[nodiscard]] std::vector<DrainCandidate> candidates_of(const fleet::Fleet& fleet, const DrainScope& scope);
/// Where arriving pods would land. The result refers to the fleet and the scope.
[[nodiscard]] Destination destination_of(const fleet::Fleet& fleet, const DrainScope& scope);

}  // namespace dray::plan
