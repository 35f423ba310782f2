#pragma once

// What a NodeInventory remembers of a pool's cards for the time when its slices are away.

#include <cstddef>

#include "api/inventory.h"
#include "fleet/pool.h"

namespace dray::plan {

inline constexpr std::size_t most_absent_cards = 16;

/// Brings the record's cards and the driver's taints up to date with what the pool publishes now.
void update_card_records(api::PoolRecord& record, const fleet::Pool& pool);

}  // namespace dray::plan
