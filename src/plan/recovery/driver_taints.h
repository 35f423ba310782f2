#pragma once

// NVIDIA's DRA plugin holds its health taints in memory. Before dray stops a plugin, it therefore keeps the driver's
// taints as DeviceTaints, which stay until a person removes them or the card is repaired.

#include <span>
#include <string>
#include <vector>

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// The driver's taints in the pool's present slices that keep new pods off a device; sorted, and each once for a card.
[[nodiscard]] std::vector<api::DriverTaint> driver_taints_in(const fleet::Pool& pool);

/// Whether dray has made this DeviceTaint to keep a driver's taint.
[[nodiscard]] inline bool stands_for_driver_taint(const api::DeviceTaint& taint) {
  return taint.meta.made_by_dray() && taint.meta.name.starts_with("kept-");
}

/// What is left to do before a plugin may be stopped.
struct DriverTaintPlan {
  /// The DeviceTaints that do not exist yet.
  std::vector<api::DeviceTaint> missing;
  /// Whether any of the DeviceTaints is missing, or not in force yet.
  bool must_wait = false;
  /// Why a DeviceTaint will not come into force without a person's help; empty if all will.
  std::string obstacle;
};

struct TaintsToKeep {
  api::PoolKey pool;
  std::vector<api::DriverTaint> taints;
};

/// `requester` is who stops the plugin: "the slice watchdog", "DriverUpgrade/r580".
[[nodiscard]] DriverTaintPlan plan_driver_taints(const fleet::Fleet& fleet, const std::string& node,
                                                 std::span<const TaintsToKeep> pools, const std::string& requester,
                                                 Time now);

}  // namespace dray::plan
