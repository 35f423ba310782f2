#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/drain.h"
#include "plan/situation.h"

namespace dray::plan {

struct TaintPlan {
  api::DeviceTaintStatus status;
  /// Evictions wait for this status to be stored, so it must not be put off like a progress report.
  bool status_is_urgent = false;
  /// Empty unless the taint is NoExecute.
  Drain drain;
  std::optional<Time> revisit;
};

/// What to report on a DeviceTaint, and whom to evict for it now.
///
/// Nobody is evicted before the taint is in force and the stored status says so. That status is what a controller
/// resumes from if the device's slice is missing by then.
[[nodiscard]] TaintPlan plan_taint(const Situation& situation, const api::DeviceTaint& taint);

}  // namespace dray::plan
