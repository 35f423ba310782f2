#pragma once

#include <optional>
#include <set>

#include "base/time.h"
#include "gpu/field.h"

namespace dray::nvml {

/// What a sample has beyond what the default metrics and the health policy need.
struct Sampling {
  /// Nothing for all fields. Each costs a call into the driver, and some calls take tens of milliseconds.
  std::optional<std::set<gpu::AnyField>> fields;
  /// The period that Field::RecentClockEvents covers.
  Duration clock_event_window = std::chrono::minutes(5);

  template <class... Fields>
  [[nodiscard]] bool wants_any(Fields... these) const {
    return !fields || (fields->contains(these) || ...);
  }
};

}  // namespace dray::nvml
