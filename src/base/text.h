#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string to_upper(std::string_view text);
[[nodiscard]] bool equals_ignoring_case(std::string_view a, std::string_view b);
[[nodiscard]] bool starts_with_ignoring_case(std::string_view text, std::string_view prefix);
/// Whether a text matches a pattern: one that ends in "*" matches by prefix, and any other must be equal.
[[nodiscard]] bool matches_pattern(std::string_view text, std::string_view pattern);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Orders runs of digits by value, so that gpu-2 comes before gpu-10.
[[nodiscard]] bool natural_less(std::string_view a, std::string_view b);

/// Parses a decimal integer; nothing if the text contains anything else.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

/// The text as one line that is safe for a terminal. Characters that could move the cursor, change colours or reorder
/// text become visible escapes.
[[nodiscard]] std::string printable(std::string_view text);

/// The start of the text, at most `bytes` long and never cut inside a UTF-8 character.
[[nodiscard]] std::string_view truncate(std::string_view text, std::size_t bytes);

/// A count with its noun: "1 pod", "3 pods".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

/// A hash of the text, as twelve hex digits. It is part of the names of stored objects, so it must never change.
[[nodiscard]] std::string digest(std::string_view text);

template <class Range, class Projection = std::identity>
[[nodiscard]] std::string join(const Range& range, std::string_view separator, Projection projection = {}) {
  std::string joined;
  std::string_view before;
  for (const auto& element : range) {
    joined += before;
    joined += std::invoke(projection, element);
    before = separator;
  }
  return joined;
}

/// Joins the first `most` items, and sums up the rest as "and 4 more".
[[nodiscard]] std::string join_some(std::vector<std::string> items, std::string_view separator, std::size_t most);

}  // namespace dray
