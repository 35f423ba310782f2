#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "os/clock.h"

namespace dray::agent {

/// Tells when one kubelet has admitted again the pods that ran before it started. It is pure.
///
/// Kubelet gets all of its pods from the API server at once, however late, and lists each as it admits it.
class Readmission {
 public:
  explicit Readmission(os::Steady::time_point kubelet_start = {}) : admitting_since_(kubelet_start) {}

  /// Takes the pods that kubelet lists. Static pods, whose names end in the node's, come from elsewhere and earlier.
  void observe(std::span<const std::string> pod_names, const std::string& node, os::Steady::time_point now) {
    const bool has_pods = std::ranges::any_of(pod_names, [&](const auto& name) { return !name.ends_with("-" + node); });
    if (!has_pods) admitting_since_ = now;
    is_done_ = is_done_ || (has_pods && now >= admitting_since_ + admission_time);
  }

  /// Kubelet admits no further pod while it waits for a call to a plugin, so the time starts anew.
  void note_held_up(os::Steady::time_point now) { admitting_since_ = now; }

  [[nodiscard]] bool is_done() const { return is_done_; }

 private:
  /// How long kubelet may take from the first pod to the last.
  static constexpr Duration admission_time = std::chrono::seconds(3);

  os::Steady::time_point admitting_since_;
  bool is_done_ = false;
};

}  // namespace dray::agent
