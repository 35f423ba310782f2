#pragma once

#include <mutex>

#include "kube/clock.h"

namespace dray::kube {

/// A token bucket, shared between threads.
class RateLimiter {
 public:
  RateLimiter(double per_second, int burst)
      : interval_(std::chrono::duration_cast<Steady::duration>(std::chrono::duration<double>(1 / per_second))),
        slack_(interval_ * (burst - 1)) {}

  /// Takes a token, and says how long to wait before using it.
  [[nodiscard]] Steady::duration reserve(Steady::time_point now) {
    const std::scoped_lock lock(mutex_);
    const Steady::time_point turn = std::max(next_turn_, now);
    next_turn_ = turn + interval_;
    return std::max(turn - slack_ - now, Steady::duration{});
  }

 private:
  Steady::duration interval_;
  Steady::duration slack_;
  std::mutex mutex_;
  Steady::time_point next_turn_;
};

}  // namespace dray::kube
