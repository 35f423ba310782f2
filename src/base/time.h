#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// Longer spans are cut to this, so that adding one to a Time cannot overflow.
inline constexpr std::chrono::seconds longest_duration = std::chrono::years(1000);

/// RFC 3339, with any offset and fraction.
[[nodiscard]] Result<Time> parse_time(std::string_view text);

/// RFC 3339 in UTC and whole seconds, as Kubernetes stores most times.
[[nodiscard]] std::string format_time(Time time);

/// RFC 3339 with six decimals, as a Lease requires.
[[nodiscard]] std::string format_micro_time(Time time);

/// What a Time reads as after it has been stored with format_time.
[[nodiscard]] Time whole_seconds(Time time);

/// As in Go, down to milliseconds and with days: "90s", "1h30m", "1.5h", "2d", "0".
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);

/// Exact, and readable by Go: "1h30m", "250ms".
[[nodiscard]] std::string format_duration(Duration duration);

/// Rounded for people: "45s", "12m", "3d".
[[nodiscard]] std::string format_age(Duration age);

/// Lowers `earliest` to `time`.
void keep_earliest(std::optional<Time>& earliest, std::optional<Time> time);

}  // namespace dray
