#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "base/time.h"

namespace dray::calendar {

/// What a wall clock shows, in no particular zone.
using LocalTime = std::chrono::local_time<Duration>;

/// A zone of this machine's time zone database, or a fixed offset.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;

  /// Takes "Europe/Berlin" in any letter case, "UTC", "Z" or "+01:00".
  [[nodiscard]] static Result<TimeZone> parse(std::string_view text);

  [[nodiscard]] LocalTime to_local(Time time) const;
  /// The first moment at which the clocks show this time or a later one. So of a time that comes twice it is the first,
  /// and for a time that the clocks skip it is the moment at which they jump.
  [[nodiscard]] Time to_utc(LocalTime local) const;

  /// "Sat 2027-01-09 22:00 CET"
  [[nodiscard]] std::string format(Time time) const;

 private:
  explicit TimeZone(std::string name) : name_(std::move(name)) {}

  /// A name that Abseil can load.
  std::string name_ = "UTC";
};

}  // namespace dray::calendar
