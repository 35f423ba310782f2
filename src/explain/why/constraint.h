#pragma once

#include <span>
#include <vector>

#include "scheduler/obstacle.h"
#include "scheduler/search.h"

namespace dray::explain {

/// The constraint that alone keeps the pod off one of these nodes, once the rules in `ignore` are left out; if any.
[[nodiscard]] std::vector<scheduler::Obstacle> blocking_constraints(std::span<const scheduler::NodeInfo> nodes,
                                                                    scheduler::Ignore ignore,
                                                                    scheduler::SearchBudget& budget);

}  // namespace dray::explain
