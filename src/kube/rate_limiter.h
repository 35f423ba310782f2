#pragma once

#include <mutex>

#include "os/clock.h"

namespace dray::kube {

/// A token bucket, shared between threads.
class RateLimiter {
 public:
  RateLimiter(double per_second, int burst)
      : interval_(std::chrono::duration_cast<os::Steady::duration>(std::chrono::duration<double>(1 / per_second))),
        slack_(interval_ * (burst - 1)) {}

  /// Takes a token, and says how long to wait before using it.
  [[nodiscard]] os::Steady::duration reserve(os::Steady::time_point now) {
    const std::scoped_lock lock(mutex_);
    const os::Steady::time_point turn = std::max(next_turn_, now);
    next_turn_ = turn + interval_;
    return std::max(turn - slack_ - now, os::Steady::duration{});
  }

 private:
  os::Steady::duration interval_;
  os::Steady::duration slack_;
  std::mutex mutex_;
  os::Steady::time_point next_turn_;
};

}  // namespace dray::kube
