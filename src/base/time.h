#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// Longer durations are cut to this, so that adding one to a Time cannot overflow.
inline constexpr std::chrono::seconds longest_duration = std::chrono::years(1000);

/// Parses an RFC 3339 time, with any offset and any fraction of a second.
[[nodiscard]] Result<Time> parse_time(std::string_view text);

/// The time as RFC 3339 in UTC and whole seconds, as Kubernetes stores most times.
[[nodiscard]] std::string format_time(Time time);

/// The time as RFC 3339 with six decimals, as a Lease requires.
[[nodiscard]] std::string format_micro_time(Time time);

/// The time rounded down to a second, which is all that survives being stored with format_time.
[[nodiscard]] Time whole_seconds(Time time);

/// Parses a duration in Go's syntax, down to milliseconds and with days added: "90s", "1h30m", "1.5h", "2d", "0".
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);

/// The exact duration in Go's syntax: "1h30m", "250ms".
[[nodiscard]] std::string format_duration(Duration duration);

/// The duration rounded down for people to read: "45s", "12m", "3d".
[[nodiscard]] std::string format_age(Duration age);

/// The time, and how far it is from `now`: "2027-01-09T21:00:00Z (in 3d)", or "... (5m ago)".
[[nodiscard]] std::string format_time_from(Time time, Time now);

/// Sets `earliest` to `time` if `time` is earlier, or if `earliest` is not set yet.
void keep_earliest(std::optional<Time>& earliest, std::optional<Time> time);

}  // namespace dray
