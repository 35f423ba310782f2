#pragma once

// Values of Kubernetes' own types, for the host to pass in.

#include <string_view>

#include "cel/value.h"

namespace dray::cel {

[[nodiscard]] Type quantity_type();

/// Each is an error value if the text is not one.
[[nodiscard]] Value quantity(std::string_view text);
[[nodiscard]] Value semver(std::string_view text);

}  // namespace dray::cel
