#pragma once

// Waiting for the controller to act on DeviceTaints, by their status.

#include <string>
#include <vector>

#include "cli/cluster.h"

namespace dray::cli {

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

/// Returns the taints as they are once all are in force. Fails as soon as it is clear that one will not be.
[[nodiscard]] Result<std::vector<api::DeviceTaint>> await_enforced(const Cluster& cluster,
                                                                   const std::vector<std::string>& names,
                                                                   const Deadline& deadline);

/// Prints progress, starting from the `first` occupants, until the devices are released. Returns how many pods are
/// exempt and stay.
[[nodiscard]] Result<std::size_t> await_drained(const Cluster& cluster, const std::vector<std::string>& names,
                                                const std::vector<api::Occupant>& first, const Deadline& deadline);

/// "pod ml/train-0 on n1/gpu-3: terminating"
[[nodiscard]] std::string line_for(const api::Occupant& occupant);

}  // namespace dray::cli
