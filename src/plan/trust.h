#pragma once

// The API server may keep device taints while the scheduler, with its own feature gates, ignores them. That shows
// only in what the scheduler does.

#include <optional>
#include <set>

#include "plan/situation.h"

namespace dray::plan {

struct Trust {
  /// A claim that does not tolerate the taint got a device well after the taint was in force.
  bool is_broken = false;
  /// Devices that were allocated too soon after that to tell. Their pods are not evicted yet: if the replacements came
  /// right back they would go round in circles, and a little later they are proof.
  std::set<api::DeviceKey> suspects;
  std::optional<Time> revisit;
};

/// For a taint that is in force.
[[nodiscard]] Trust weigh_trust(const Situation& situation, const api::DeviceTaint& taint,
                                const fleet::Selection& selection);

}  // namespace dray::plan
