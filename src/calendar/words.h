#pragma once

// The words that windows and start times are made of.

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace dray::calendar {

/// Splits a text at its spaces.
[[nodiscard]] std::vector<std::string_view> words_of(std::string_view text);

/// An English weekday or its first three letters or more, in any letter case.
[[nodiscard]] std::optional<std::chrono::weekday> parse_weekday(std::string_view text);

/// "6:00", "22:00" or "22:00:30", up to "24:00", as the time since midnight.
[[nodiscard]] std::optional<Duration> parse_time_of_day(std::string_view text);

}  // namespace dray::calendar
