#include "plan/upgrade/schedule.h"

#include <algorithm>

namespace dray::plan {

Result<Schedule> Schedule::of(const api::UpgradeSpec& spec) {
  Schedule schedule{.start_at = spec.start_at};
  if (!spec.window.empty()) schedule.window = DRAY_TRY(within("window", calendar::Window::parse(spec.window)));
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
