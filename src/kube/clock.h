#pragma once

#include <chrono>
#include <stop_token>

#include "base/time.h"

namespace dray::kube {

using Steady = std::chrono::steady_clock;

[[nodiscard]] Time now();

/// Returns false if it was told to stop.
bool pause_for(Steady::duration duration, const std::stop_token& stop);

/// Delays that double up to a ceiling.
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

}  // namespace dray::kube
