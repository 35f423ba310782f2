#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/node_filter.h"
#include "scheduler/search.h"

namespace dray::explain {

/// The node on which the least would have to change for the pod to fit, and what is in the way there.
struct NearestMiss {
  std::string node;
  std::vector<scheduler::Obstacle> obstacles;
};

/// Nothing if no node would do even with all its devices untainted and free.
[[nodiscard]] std::optional<NearestMiss> nearest_miss(std::span<const scheduler::NodeInfo> nodes,
                                                      const scheduler::NodeFilter& filter,
                                                      scheduler::SearchBudget& budget);

}  // namespace dray::explain
