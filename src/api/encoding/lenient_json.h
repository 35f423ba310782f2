#pragma once

#include <string_view>

#include "api/encoding/json.h"

namespace dray::api {

/// The string that `parse_value_at` and the YAML reader put in place of a value that they cannot represent.
inline constexpr std::string_view unrepresentable_value = "dray: a value that cannot be represented";

/// Parses the value that starts at `at`, and moves `at` past it or to the error.
///
/// Kubernetes passes drivers' opaque parameters on as a tenant wrote them, and accepts more than JSON parsers do. So
/// `unrepresentable_value` replaces what is nested too deeply or has a vast exponent, and U+FFFD what is not Unicode.
[[nodiscard]] json::value parse_value_at(std::string_view text, std::size_t& at, json::error_code& error);

}  // namespace dray::api
