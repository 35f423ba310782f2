#pragma once

// The API server may keep device taints while the scheduler, with its own feature gates, ignores them. That shows
// only in what the scheduler does.

#include <optional>
#include <set>

#include "plan/context.h"

namespace dray::plan {

struct SchedulerCheck {
  /// A pod that was created well after the taint was in force got a device, without tolerating the taint. An older pod
  /// proves nothing, since the scheduler may have chosen its device before.
  bool ignores_taints = false;
  /// The devices that were allocated too soon after the taint to prove anything. Their pods are not evicted yet: a
  /// scheduler that ignores taints would put the replacements right back, and only a later replacement is proof of
  /// that.
  std::set<api::DeviceKey> suspect_devices;
  std::optional<Time> revisit;
};

/// Looks for signs that the scheduler ignores a taint, which has been in force on all of `selection` since that time.
[[nodiscard]] SchedulerCheck check_scheduler(const Context& context, const api::DeviceTaint& taint,
                                             const fleet::Selection& selection, Time in_force_since);

}  // namespace dray::plan
