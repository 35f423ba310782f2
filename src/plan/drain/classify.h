#pragma once

// The second stage of a drain: deciding for each pod by itself whether it may be evicted, or what holds it.

#include <set>
#include <vector>

#include "plan/drain/candidates.h"
#include "plan/drain/context.h"

namespace dray::plan {

/// Gives each candidate its api::HoldReason and message; one that may be evicted gets HoldReason::Evicting. Sets
/// `drain.revisit` and `drain.is_deadlocked`. The pods in `leaving` use up the retries of their Jobs together with the
/// candidates.
void classify_candidates(const DrainContext& context, Drain& drain, std::vector<DrainCandidate>& candidates,
                         std::set<const api::Pod*> leaving);

}  // namespace dray::plan
