#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/nodes.h"
#include "explain/search.h"

namespace dray::explain {

/// The node on which the least would have to change, and what.
struct NearMiss {
  std::string node;
  std::vector<Obstacle> obstacles;
};

/// Nothing if no node would do even with all its devices untainted and free.
[[nodiscard]] std::optional<NearMiss> nearest_miss(std::span<const Site> sites, const NodeFilter& filter,
                                                   Effort& effort);

}  // namespace dray::explain
