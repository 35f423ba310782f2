#include "plan/schedule.h"

#include <algorithm>

namespace dray::plan {

Result<Schedule> Schedule::of(std::optional<Time> start_at, std::string_view window) {
  Schedule schedule{.start_at = start_at};
  if (!window.empty()) schedule.window = DRAY_TRY(within("window", calendar::Window::parse(window)));
  return schedule;
}

Time Schedule::next_open(Time now) const {
  const Time earliest = std::max(now, start_at.value_or(now));
  return window ? window->next_open(earliest) : earliest;
}

std::string Schedule::next_open_text(Time now) const {
  return window ? window->zone().format(next_open(now)) : format_time(next_open(now));
}

}  // namespace dray::plan
