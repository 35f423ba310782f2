#pragma once

#include <map>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// Whether a selector picks a device of this pool. Picking a card, by ID or by name, picks its partitions.
/// A selector that `api::check` refuses picks nothing.
[[nodiscard]] bool selects(const api::DeviceSelector& selector, const Pool& pool, const Device& device);

/// Whether a selector picks whatever this pool holds, now or later.
[[nodiscard]] bool selects_whole(const api::DeviceSelector& selector, const Pool& pool);

[[nodiscard]] std::vector<Device> select_in(const api::DeviceSelector& selector, const Pool& pool);

/// A pool that is selected whole has an entry even while it has no devices.
using Selection = std::map<api::PoolKey, std::vector<Device>>;

/// Brings one pool's entry up to date; `pool` is null if it is gone. Returns whether it has, or had, an entry.
bool reselect(Selection& selection, const api::DeviceSelector& selector, const api::PoolKey& key, const Pool* pool);

[[nodiscard]] Selection select(const api::DeviceSelector& selector, const Fleet& fleet);

[[nodiscard]] std::vector<Device> devices_in(const Selection& selection);

}  // namespace dray::fleet
