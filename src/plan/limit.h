#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "fleet/select.h"

namespace dray::plan {

/// The share of all devices that DeviceTaints may take out of service together.
struct Limit {
  int percent = 25;

  /// "25%" or "25".
  [[nodiscard]] static Result<Limit> parse(std::string_view text);
};

/// A DeviceTaint that would keep new pods off its devices.
struct Candidate {
  const api::DeviceTaint* taint;
  const fleet::Selection* selection;
};

/// The candidates that must not be acted on, by name, each with the reason.
///
/// Older taints come first. A taint that was admitted stays so while it keeps its selector and spreads to no further
/// node: a shrinking fleet must not put a bad GPU back into service.
[[nodiscard]] api::Named<std::string> over_limit(std::vector<Candidate> candidates, std::size_t all_devices,
                                                 Limit limit);

/// What to record for a candidate that was admitted.
[[nodiscard]] api::Admission admission_of(const Candidate& candidate);

}  // namespace dray::plan
