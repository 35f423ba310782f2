#pragma once

// Parsers for the kinds of value that the flags of several commands take.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "base/flag_reader.h"
#include "base/result.h"

namespace dray::cli {

/// Trims a value and refuses an empty one, which is most likely an unset shell variable and must never widen a command
/// to everything.
[[nodiscard]] Result<std::string> non_empty(const std::string& text);
/// A reader for a flag that may be repeated. It refuses empty values too.
[[nodiscard]] FlagReader appending_to(std::vector<std::string>& list);

/// A label selector that is not empty.
[[nodiscard]] Result<api::LabelSelector> parse_selector(const std::string& text);
[[nodiscard]] Result<std::string> parse_reason(const std::string& text);
/// Empty for 0, which means no timeout.
[[nodiscard]] Result<std::optional<Duration>> parse_timeout(std::string_view text);
/// A duration of a second or more.
[[nodiscard]] Result<std::chrono::seconds> parse_step_timeout(std::string_view text);
/// A valid calendar::Window, as text.
[[nodiscard]] Result<std::string> parse_window(std::string_view text);
[[nodiscard]] Result<std::size_t> parse_count(std::string_view text);

}  // namespace dray::cli
