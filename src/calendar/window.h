#pragma once

#include <bitset>
#include <string_view>

#include "calendar/time_zone.h"

namespace dray::calendar {

/// The same hours, by the wall clock of one zone, on some days of each week.
class Window {
 public:
  /// Parses "[DAYS] [FROM-TO] [ZONE]", such as "Mon-Fri 22:00-06:00 Europe/Berlin". The days are those on which the
  /// window opens. What is left out stands for every day, the whole day, and UTC.
  [[nodiscard]] static Result<Window> parse(std::string_view text);

  /// The first moment from `time` on at which the window is open, which is `time` itself if it is open then.
  [[nodiscard]] Time next_open(Time time) const;
  [[nodiscard]] bool is_open(Time time) const { return next_open(time) == time; }

  [[nodiscard]] const TimeZone& zone() const { return zone_; }

 private:
  Window() = default;

  [[nodiscard]] Result<> read_words(std::string_view text);
  [[nodiscard]] Result<> read_days(std::string_view text);
  [[nodiscard]] Result<> read_hours(std::string_view text);

  /// By weekday, from Sunday. At least one is set.
  std::bitset<7> days_ = 0b111'1111;
  /// Both count from the midnight before the opening, and the closing is the later.
  Duration opens_{};
  Duration closes_ = std::chrono::days(1);
  TimeZone zone_;
};

}  // namespace dray::calendar
