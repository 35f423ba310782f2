#pragma once

// Waiting for the controller to act on dray's resources, by their status.

#include <string>
#include <vector>

#include "cli/cluster.h"

namespace dray::cli {

/// A working controller answers well within this time.
inline constexpr Duration controller_patience = std::chrono::seconds(4);
inline constexpr std::string_view how_to_start = "start one with: dray controller";

class Deadline {
 public:
  explicit Deadline(std::optional<Duration> timeout) : timeout_(timeout) {}

  [[nodiscard]] kube::Steady::duration elapsed() const { return kube::Steady::now() - start_; }
  /// Sleeps until the next look is due. Fails instead, saying what it waited for, once the time is up.
  [[nodiscard]] Result<> wait(std::string_view waiting_for) const;

 private:
  std::optional<Duration> timeout_;
  kube::Steady::time_point start_ = kube::Steady::now();
};

/// Returns the DeviceTaints or patches as they are once all are in force. Fails as soon as it is clear that one will
/// not be.
template <class Resource>
[[nodiscard]] Result<std::vector<Resource>> await_enforced(const Cluster& cluster,
                                                           const std::vector<std::string>& names,
                                                           const Deadline& deadline);

}  // namespace dray::cli
