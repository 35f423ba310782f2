#pragma once

// The scheduler chooses a node and its devices well before it writes that down, and does not look at taints again.
// So a pod may still land on cards that were closed after it had been chosen for them.

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::plan {

/// How long the scheduler may take to hear of a cordon or a taint.
inline constexpr Duration binding_lag = std::chrono::seconds(3);
/// How long after a cordon or a taint a drain waits for a pod that the scheduler has not found unschedulable. The
/// scheduler lets no pod wait longer than this for a volume or for its gang.
inline constexpr Duration longest_arrival = std::chrono::minutes(15);
/// The wait for a pod that was unschedulable earlier and may just have been tried again, and for such a pod in a
/// PodGroup.
inline constexpr Duration arrival_after_retry = std::chrono::seconds(15);
inline constexpr Duration group_arrival_after_retry = std::chrono::minutes(2);

struct Destination {
  std::set<std::string> nodes;
  /// When the cordon or the taint came into force.
  Time closed_at;
  /// Whether a pod asks for something that is being drained there.
  std::function<bool(const api::Pod&)> is_requested_by;
};

struct Arrival {
  const api::Pod* pod;
  std::string node;
  /// "it waits for a volume on this node"
  std::string evidence;
  /// When to stop waiting for the pod.
  Time until;
};

/// The pods that the scheduler may have placed on the destination already, though their claims do not show that yet.
[[nodiscard]] std::vector<Arrival> arrivals_at(const fleet::Fleet& fleet, const Destination& destination, Time now);

}  // namespace dray::plan
