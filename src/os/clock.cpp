#include "os/clock.h"

#include <condition_variable>
#include <mutex>

namespace dray::os {

Time now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

bool sleep_for(Steady::duration duration, const std::stop_token& stop) {
  if (duration > Steady::duration{}) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  }
  return !stop.stop_requested();
}

}  // namespace dray::os
