#pragma once

// Retraces the steps of Kubernetes' structured allocator on one node, with the errors at which it stops and the bugs
// that make it miss devices.

#include <optional>
#include <vector>

#include "scheduler/obstacle.h"
#include "scheduler/search.h"

namespace dray::scheduler {

struct ReplayResult {
  Fit fit = Fit::No;
  /// The devices that the scheduler allocates, if `fit` is Yes.
  std::vector<Assignment> assignments;
  /// The error on which the scheduler aborts, or else the first of its bugs that it ran into.
  std::optional<Obstacle> obstacle;
};

/// The scheduler meets the devices in the order of `node.devices`.
[[nodiscard]] ReplayResult replay_allocator(const NodeInfo& node, SearchBudget& budget);

[[nodiscard]] Obstacle broken_pool_obstacle(const PoolInfo& pool);

}  // namespace dray::scheduler
