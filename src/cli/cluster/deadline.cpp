#include "cli/cluster/deadline.h"

#include <algorithm>
#include <random>
#include <thread>

namespace dray::cli {

Result<> Deadline::check(std::string_view waiting_for) const {
  if (!timeout_ || elapsed() < *timeout_) return {};
  return fail(Fault::Unavailable, "timed out after {} waiting for {}", format_duration(*timeout_), waiting_for);
}

os::Steady::duration Deadline::poll_interval() const {
  using namespace std::chrono_literals;
  return std::clamp<os::Steady::duration>(elapsed() / 4, 30ms, 500ms);
}

Result<> Deadline::wait(std::string_view waiting_for, Duration at_least) const {
  DRAY_TRY(check(waiting_for));
  std::this_thread::sleep_for(std::max<os::Steady::duration>(poll_interval(), at_least));
  return {};
}

Result<> Deadline::wait_after_conflict(std::string_view waiting_for) const {
  DRAY_TRY(check(waiting_for));
  std::random_device random;
  std::this_thread::sleep_for(poll_interval() * std::uniform_int_distribution<int>(0, 200)(random) / 100);
  return {};
}

}  // namespace dray::cli
