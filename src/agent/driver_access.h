#pragma once

#include <mutex>

namespace dray::agent {

/// Lets a reset keep the sampler off the driver. Neither side ever waits for the other, since either may hang.
class DriverAccess {
 public:
  /// For the sampler, before it opens the driver. Fails while a reset needs the driver closed.
  [[nodiscard]] bool try_hold() {
    const std::scoped_lock lock(mutex_);
    is_held_ = !is_barred_;
    return is_held_;
  }
  void release() {
    const std::scoped_lock lock(mutex_);
    is_held_ = false;
  }

  void set_barred(bool is_barred) {
    const std::scoped_lock lock(mutex_);
    is_barred_ = is_barred;
  }
  [[nodiscard]] bool is_barred() const {
    const std::scoped_lock lock(mutex_);
    return is_barred_;
  }
  /// Whether the driver is closed, and stays so until the bar is lifted.
  [[nodiscard]] bool is_clear() const {
    const std::scoped_lock lock(mutex_);
    return is_barred_ && !is_held_;
  }

 private:
  mutable std::mutex mutex_;
  bool is_held_ = false;
  bool is_barred_ = false;
};

}  // namespace dray::agent
