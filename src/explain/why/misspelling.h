#pragma once

#include <span>
#include <string>

#include "base/spelling.h"
#include "scheduler/snapshot.h"

namespace dray::explain {

/// A hint for selectors that none of these devices pass: a corrected name, domain or value with which some would, or
/// else the values that the devices have for the names in the selectors. Empty if there is neither.
[[nodiscard]] std::string hint_for_selectors(std::span<const api::CelSelector> selectors,
                                             std::span<const scheduler::DeviceInfo* const> devices);

/// The names of the devices' attributes, with their domains.
[[nodiscard]] Vocabulary attribute_names(std::span<const scheduler::DeviceInfo* const> devices);

}  // namespace dray::explain
