#pragma once

#include <chrono>
#include <stop_token>

#include "base/time.h"

namespace dray::os {

using Steady = std::chrono::steady_clock;

[[nodiscard]] Time now();

/// Sleeps for the duration, or until a stop is requested. Returns false if one was.
bool sleep_for(Steady::duration duration, const std::stop_token& stop);

/// Exponential backoff: each delay is twice the one before, up to `longest`.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  Duration next() { return std::exchange(next_, std::min(next_ * 2, longest_)); }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace dray::os
