#pragma once

// A kubelet that starts deletes its node's ResourceSlices, and their driver takes half a minute to publish them again,
// or never does. dray puts back the ones that it has seen, and the driver adopts them.

#include <map>
#include <set>

#include "plan/recovery/watchdog.h"

namespace dray::plan {

/// For each pool that kubelet has wiped and that is not put back: why not.
using RestoreObstacles = std::map<api::PoolKey, std::string_view>;

/// What the controller has seen of one node, and the cluster no longer shows after a wipe. A controller that starts
/// during the gap has none of it, and so restores nothing.
struct SliceMemory {
  struct PoolCopy {
    /// The pool's slices when it was last whole.
    std::vector<fleet::SlicePtr> slices;
    /// The boot in which they were published.
    std::string boot_id;
    std::optional<Time> missing_since;
  };

  std::map<api::PoolKey, PoolCopy> pools;
  /// When kubelet last started, by the node's clock, and when the controller learnt that, by its own.
  std::optional<Time> kubelet_start;
  std::optional<Time> kubelet_start_seen;
  /// The slices that have been put back since then. One that goes again was deleted on purpose.
  std::set<std::string> restored;
};

/// Brings the memory up to date with the node, which must exist.
void remember_slices(SliceMemory& memory, const fleet::Fleet& fleet, const api::Node& node,
                     const WatchdogSettings& settings, Time now);

struct RestorePlan {
  std::vector<api::Write> writes;
  std::vector<api::Event> events;
  /// The names of the slices that the writes put back.
  std::set<std::string> restored;
  RestoreObstacles obstacles;
  std::optional<Time> revisit;
};

[[nodiscard]] RestorePlan plan_restore(const SliceMemory& memory, const fleet::Fleet& fleet, const api::Node& node,
                                       const WatchdogSettings& settings, Time now);

}  // namespace dray::plan
