#pragma once

// The names in a selector or a patch that nothing in the fleet has. A server accepts them, and they then do nothing.

#include <span>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::plan {

/// A warning for each ID, node, driver, pool or device that the selector names and the fleet does not know, with what
/// may have been meant.
[[nodiscard]] std::vector<std::string> unknown_names_in(const fleet::Fleet& fleet, const api::DeviceSelector& selector);

/// A warning for each of the patch's entries that is new, and close to the name of one that its `devices` or another
/// patch have; and for each that hides an attribute which none of them has.
[[nodiscard]] std::vector<std::string> misspelt_entries_in(const fleet::Fleet& fleet, const api::Patch& patch,
                                                           std::span<const fleet::Device> devices);

}  // namespace dray::plan
