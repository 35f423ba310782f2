#pragma once

// When an upgrade or a repair may begin something disruptive: from its startAt on, and inside its window.

#include <optional>
#include <string>

#include "calendar/window.h"

namespace dray::plan {

struct Schedule {
  std::optional<Time> start_at;
  std::optional<calendar::Window> window;

  [[nodiscard]] static Result<Schedule> of(std::optional<Time> start_at, std::string_view window);

  /// The first moment from `now` on at which it may work.
  [[nodiscard]] Time next_open(Time now) const;
  [[nodiscard]] bool is_open(Time now) const { return next_open(now) == now; }
  /// That moment for people to read, in the window's zone.
  [[nodiscard]] std::string next_open_text(Time now) const;
};

}  // namespace dray::plan
