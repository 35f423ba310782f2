#pragma once

// The third stage of a drain: choosing the pods to evict now, given shared claims, budgets and fences.

#include <vector>

#include "plan/drain/candidates.h"
#include "plan/drain/context.h"

namespace dray::plan {

/// Adds to the drain an eviction for each candidate with HoldReason::Evicting that can go now, and the fences that
/// those need. A candidate that has to wait for a budget or a shared claim gets that hold instead.
void plan_evictions(const DrainContext& context, Drain& drain, std::vector<DrainCandidate>& candidates);

}  // namespace dray::plan
