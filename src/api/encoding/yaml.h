#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/encoding/json.h"

namespace dray::api {

/// Every document of a YAML stream, with YAML 1.1 scalars as kubectl reads them. Errors name the line.
[[nodiscard]] Result<std::vector<json::value>> parse_yaml(std::string_view text);

/// The line, from 1, of a field such as "spec.devices[2]" in one of a text's documents, or of the nearest field above
/// it.
[[nodiscard]] std::size_t line_of(std::string_view text, std::size_t document, std::string_view path);

[[nodiscard]] std::string to_yaml(const json::value& value);

/// The non-empty documents of a JSON or YAML file in UTF-8 or UTF-16.
[[nodiscard]] Result<std::vector<json::value>> parse_documents(std::string bytes);

/// What an unquoted YAML scalar means.
[[nodiscard]] json::value resolve_plain_scalar(std::string_view text);

}  // namespace dray::api
