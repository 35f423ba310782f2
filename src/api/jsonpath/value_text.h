#pragma once

// How kubectl writes the values that a path finds. Unlike kubectl, these escape whatever could control a terminal.

#include <string>

#include "api/encoding/json.h"

namespace dray::api::jsonpath {

/// For -o jsonpath: a string without its quotes, and anything else as JSON on one line, with sorted keys.
[[nodiscard]] std::string template_text(const json::value& value);

/// For -o custom-columns, in Go's notation: [a b], map[key:value] and <nil>.
[[nodiscard]] std::string column_text(const json::value& value);

}  // namespace dray::api::jsonpath
