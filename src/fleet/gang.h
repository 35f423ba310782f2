#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "api/core.h"

namespace dray::fleet {

/// Pods that work as one, so that the loss of one interrupts the others.
struct Gang {
  std::string ns;
  /// "Job", "JobSet", "RayCluster", ...
  std::string_view kind;
  std::string name;

  /// "JobSet/train"
  [[nodiscard]] std::string text() const { return std::string(kind) + "/" + name; }
  auto operator<=>(const Gang&) const = default;
};

/// The widest gang that the pod's labels or owner name.
[[nodiscard]] std::optional<Gang> gang_of(const api::Pod& pod);
/// The batch Job that owns the pod; null if none does.
[[nodiscard]] const api::Owner* job_of(const api::Pod& pod);

}  // namespace dray::fleet
