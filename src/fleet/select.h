#pragma once

// Picking a card, by ID or by name, picks its partitions. Classes and CEL see each device's patched values.
// A selector that `api::check` refuses picks nothing.

#include <map>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// A pool that is selected whole has an entry even while it has no devices.
using Selection = std::map<api::PoolKey, std::vector<Device>>;

[[nodiscard]] Selection select(const api::DeviceSelector& selector, const Fleet& fleet);

/// The same, and adds to `errors` as `selection_errors` would.
[[nodiscard]] std::vector<const Device*> select(const api::DeviceSelector& selector, const Fleet& fleet,
                                                std::vector<std::string>& errors);

/// A taint also keeps hold of the devices in its status on which its class or CEL can no longer be evaluated.
[[nodiscard]] Selection select(const api::DeviceTaint& taint, const Fleet& fleet);
[[nodiscard]] bool selects(const api::DeviceTaint& taint, const Fleet& fleet, const Pool& pool, const Device& device);

/// Brings one pool's entry up to date. Returns whether it has, or had, one.
bool reselect(Selection& selection, const api::DeviceTaint& taint, const Fleet& fleet, const api::PoolKey& key);

/// Whether a selector picks whatever this pool holds, now or later.
[[nodiscard]] bool selects_whole(const api::DeviceSelector& selector, const Pool& pool);

/// "DRIVER/POOL/DEVICE: what went wrong", for each device of the pool on which the class or CEL fails.
[[nodiscard]] std::vector<std::string> selection_errors(const api::DeviceSelector& selector, const Fleet& fleet,
                                                        const Pool& pool);

[[nodiscard]] bool is_or_belongs_to(const api::DeviceIdentity& device, std::string_view id);
[[nodiscard]] std::vector<Device> devices_in(const Selection& selection);

}  // namespace dray::fleet
