#pragma once

// What would stand in a pod's way even if every device were untainted and free.

#include <span>
#include <vector>

#include "explain/obstacle.h"
#include "explain/search.h"

namespace dray::explain {

/// For each request that no node could meet even by itself.
[[nodiscard]] std::vector<Obstacle> shortages(std::span<const Slot> slots, const Supply& supply,
                                              std::span<const Site> sites, Effort& effort);

/// The constraints without which some node would do, given these waivers.
[[nodiscard]] std::vector<Obstacle> binding_constraints(std::span<const Site> sites, Waivers waivers, Effort& effort);

/// For requests that can each be met, but not together.
[[nodiscard]] Obstacle no_common_node(std::span<const Slot> slots, std::span<const Site> sites);

}  // namespace dray::explain
