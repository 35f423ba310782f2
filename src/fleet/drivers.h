#pragma once

// What a driver's name, or a pattern for it, stands for.

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "fleet/fleet.h"

namespace dray::fleet {

/// Refuses a name or a pattern that fits no driver of the cluster or of the vendor table, since it would select
/// nothing.
[[nodiscard]] Result<> check_drivers(const Fleet& fleet, std::span<const std::string> patterns);

/// Whether a node's drain is for this driver's devices.
[[nodiscard]] bool is_drained_driver(const api::NodeDrainRules& rules, std::string_view driver);
/// Whether a node's drain is for the pods that request this extended resource.
[[nodiscard]] bool is_drained_resource(const api::NodeDrainRules& rules, std::string_view resource);

}  // namespace dray::fleet
