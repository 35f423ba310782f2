#pragma once

// Values of the types that Kubernetes adds to CEL, for the caller to pass in as variables.

#include <string_view>

#include "cel/value.h"

namespace dray::cel {

[[nodiscard]] Type quantity_type();

/// These parse a quantity and a semantic version. An invalid text gives an error value.
[[nodiscard]] Value quantity(std::string_view text);
[[nodiscard]] Value semver(std::string_view text);

}  // namespace dray::cel
