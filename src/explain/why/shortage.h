#pragma once

// What would stand in a pod's way even if every device were untainted and free.

#include <span>
#include <vector>

#include "scheduler/obstacle.h"
#include "scheduler/search.h"

namespace dray::explain {

/// An obstacle for each request that no node could meet even by itself.
[[nodiscard]] std::vector<scheduler::Obstacle> shortages(std::span<const scheduler::Alternatives> requests,
                                                         const scheduler::Snapshot& snapshot,
                                                         std::span<const scheduler::NodeInfo> nodes,
                                                         scheduler::SearchBudget& budget);

/// The obstacle for requests that can each be met, but not on the same node.
[[nodiscard]] scheduler::Obstacle no_common_node(std::span<const scheduler::Alternatives> requests,
                                                 std::span<const scheduler::NodeInfo> nodes);

}  // namespace dray::explain
