#pragma once

// Selectors that go on meaning the same hardware when a driver renames its devices: by hardware ID wherever there is
// one, and otherwise by name.

#include <string>

#include "fleet/fleet.h"

namespace dray::fleet {

/// Selects by the device's own ID, which for a partition is not its card's.
[[nodiscard]] api::DeviceSelector selector_for_device(const Fleet& fleet, const Device& device);
[[nodiscard]] api::DeviceSelector selector_for_card(const Fleet& fleet, const Device& card);

/// Some IDs, such as PCI addresses, are unique only on one node. For those the selector names the device's pool too.
[[nodiscard]] api::DeviceSelector selector_by_id(const Fleet& fleet, const std::string& id,
                                                 const api::DeviceIdentity& device);

}  // namespace dray::fleet
