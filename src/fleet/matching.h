#pragma once

// The criteria that need a device's attributes: a class, and CEL expressions.

#include "fleet/fleet.h"

namespace dray::fleet {

/// Whether the expressions of a filter compile.
[[nodiscard]] Result<> check_expressions(const Fleet& fleet, const api::DeviceFilter& filter);

/// Whether a device passes a filter's class and expressions. Its names are not looked at.
[[nodiscard]] Result<bool> passes(const Fleet& fleet, const api::DeviceFilter& filter, std::string_view driver,
                                  const api::Device& device);

/// Whether a stock rule applies to a device. As in Kubernetes, a missing class or an error means no.
[[nodiscard]] bool applies(const Fleet& fleet, const api::Rule& rule, const Device& device);

}  // namespace dray::fleet
