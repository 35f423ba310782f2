#pragma once

// What every JSON reader and writer shares. Keep it out of headers outside api/.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "api/meta.h"
#include "base/result.h"

namespace dray {
namespace json = boost::json;
}

namespace dray::api {

inline constexpr std::size_t deepest_nesting = 200;

/// Parses exactly one JSON value. An error names the line.
[[nodiscard]] Result<json::value> parse_json(std::string_view text);
/// Parses any number of JSON values that follow one another.
[[nodiscard]] Result<std::vector<json::value>> parse_json_sequence(std::string_view text);

/// The error for a text in which the parser has stopped at this line.
[[nodiscard]] std::unexpected<Error> syntax_error(std::size_t line, json::error_code error);

[[nodiscard]] std::string to_compact_json(const json::value& value);
/// The value as indented JSON with a final newline. Characters that could control a terminal are escaped.
[[nodiscard]] std::string to_pretty_json(const json::value& value);

/// Adds a member unless it is null, false, or an empty string, array or object.
void set_if_any(json::object& object, std::string_view key, json::value value);
/// Adds the unknown members that `Field::rest` has kept.
void restore(json::object& object, const UnknownFields& rest);
/// The time as RFC 3339 text; null if there is no time.
[[nodiscard]] json::value to_json(std::optional<Time> time);

template <class Range, class Write>
[[nodiscard]] json::array array_of(const Range& range, Write write) {
  json::array array;
  for (const auto& element : range) array.emplace_back(std::invoke(write, element));
  return array;
}

template <class Map, class Write>
[[nodiscard]] json::object object_of(const Map& map, Write write) {
  json::object object;
  for (const auto& [key, element] : map) object[key] = std::invoke(write, element);
  return object;
}

/// The JSON merge patch that turns one value into another.
[[nodiscard]] json::value merge_patch(const json::value& from, const json::value& to);

}  // namespace dray::api
