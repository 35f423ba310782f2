#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/context.h"
#include "plan/drain/drain.h"

namespace dray::plan {

struct TaintFailures {
  const WriteErrors<api::PoolKey>& overlays;
  const WriteErrors<std::string>& rules;   ///< By DeviceTaint.
  const WriteErrors<std::string>& fences;  ///< By node.
  const EvictionRefusals& evictions;
  const WriteErrors<std::string>& withholding;  ///< By node.
};

struct TaintPlan {
  api::DeviceTaintStatus status;
  /// Evictions wait for this status to be stored, so it must not be put off like a progress report.
  bool status_is_urgent = false;
  /// Empty unless the taint is NoExecute.
  Drain drain;
  std::optional<Time> revisit;
};

/// What to report on a DeviceTaint, and which pods to evict for it now. No pod is evicted before the taint is in force
/// and the stored status says so, because a restarted controller resumes from that status if the device's slice is
/// missing by then.
[[nodiscard]] TaintPlan plan_taint(const Context& context, const api::DeviceTaint& taint,
                                   const TaintFailures& failures);

}  // namespace dray::plan
