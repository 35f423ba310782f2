#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "os/clock.h"

namespace dray::cli {

/// A command's --timeout, which also paces its polling: the longer it has waited, the longer it sleeps.
class Deadline {
 public:
  /// An empty timeout never runs out.
  explicit Deadline(std::optional<Duration> timeout) : timeout_(timeout) {}

  [[nodiscard]] os::Steady::duration elapsed() const { return os::Steady::now() - start_; }
  /// Sleeps until the next poll is due. Once the time is up it fails instead, saying what it was waiting for.
  [[nodiscard]] Result<> wait(std::string_view waiting_for, Duration at_least = {}) const;
  /// As `wait`, after a write that lost to another writer. The pause is random, so that the two do not collide again.
  [[nodiscard]] Result<> wait_after_conflict(std::string_view waiting_for) const;

 private:
  [[nodiscard]] Result<> check(std::string_view waiting_for) const;
  [[nodiscard]] os::Steady::duration poll_interval() const;

  std::optional<Duration> timeout_;
  os::Steady::time_point start_ = os::Steady::now();
};

}  // namespace dray::cli
