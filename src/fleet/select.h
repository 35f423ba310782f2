#pragma once

// Naming a card, by ID or by name, picks all its entries. Classes and CEL see each device's patched values.
// They pick nothing behind a device plugin, and a taint covers only those devices there that an agent has named.
// A selector that `api::check` refuses picks nothing.

#include <map>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// The selected devices by pool. A pool that is selected whole has an entry even while it has no devices.
using Selection = std::map<api::PoolKey, std::vector<Device>>;

[[nodiscard]] Selection select(const api::DeviceSelector& selector, const Fleet& fleet);

/// The selected devices as pointers into the fleet. Adds to `errors` as `selection_errors` would.
[[nodiscard]] std::vector<const Device*> select(const api::DeviceSelector& selector, const Fleet& fleet,
                                                std::vector<std::string>& errors);

/// Likewise in these pools alone.
[[nodiscard]] std::vector<const Device*> select(const api::DeviceSelector& selector, const Fleet& fleet,
                                                std::span<const Pool* const> pools, std::vector<std::string>& errors);
/// For each DeviceTaint, the pools in which it may select anything. This takes one pass over the fleet, where a
/// `select` in all pools takes one for each taint.
[[nodiscard]] api::Named<std::vector<const Pool*>> pools_near_each_taint(const Fleet& fleet);

/// Like `select`, but with the whole card of each device.
[[nodiscard]] std::vector<const Device*> select_cards(const api::DeviceSelector& selector, const Fleet& fleet,
                                                      std::vector<std::string>& errors);
/// A taint covers the whole card of each device that its selector picks. It also keeps hold of the devices in its
/// status on which its class or CEL can no longer be evaluated.
[[nodiscard]] Selection select(const api::DeviceTaint& taint, const Fleet& fleet);
[[nodiscard]] bool selects(const api::DeviceTaint& taint, const Fleet& fleet, const Pool& pool, const Device& device);

/// False for a taint that release 0.1 admitted and whose selector has not changed since.
[[nodiscard]] bool covers_whole_cards(const api::DeviceTaint& taint);
/// Brings one pool's entry in the selection up to date. Returns whether the pool has, or had, an entry.
bool reselect(Selection& selection, const api::DeviceTaint& taint, const Fleet& fleet, const api::PoolKey& key);

/// Whether the node has the name and the labels that the selector asks for, if it asks for any.
[[nodiscard]] bool selects_node(const api::DeviceSelector& selector, const Fleet& fleet, const std::string& name);

/// Whether a selector picks whatever this pool holds, now or later.
[[nodiscard]] bool selects_whole(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool);

/// "DRIVER/POOL/DEVICE: what went wrong", for each device of the pool on which the class or CEL fails.
[[nodiscard]] std::vector<std::string> selection_errors(const api::DeviceSelector& selector, const Fleet& fleet,
                                                        const Pool& pool);

[[nodiscard]] bool is_or_belongs_to(const api::DeviceIdentity& device, std::string_view id);
[[nodiscard]] std::vector<Device> devices_in(const Selection& selection);

}  // namespace dray::fleet
