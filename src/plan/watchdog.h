#pragma once

// Tells a node's lost ResourceSlices from those that are gone for a reason, and gets them back.

#include "fleet/fleet.h"
#include "plan/write.h"

namespace dray::plan {

/// How to find a driver's kubelet plugin among the DaemonSet pods of a node.
struct PluginPods {
  /// Any one will do.
  std::vector<api::LabelSelector> selectors;
  bool may_restart = false;
};

/// NVIDIA's GPU and compute-domain plugins.
[[nodiscard]] api::Named<PluginPods> known_plugins();

inline constexpr Duration repair_window = std::chrono::minutes(10);

struct WatchdogRules {
  /// The driver library takes up to 56 s to publish again after a kubelet restart.
  Duration grace = std::chrono::seconds(70);
  /// By driver.
  api::Named<PluginPods> plugins = known_plugins();
  /// In the whole fleet, in any `repair_window`.
  std::size_t max_repairs = 5;

  /// DRIVER, or DRIVER=LABELS
  [[nodiscard]] Result<> allow_repair(std::string_view text);
};

/// Present, Missing, Incomplete or Empty.
[[nodiscard]] api::PoolState symptom_of(const fleet::Fleet& fleet, const api::PoolKey& pool);
/// "it had 8 devices, and has been missing since ..."
[[nodiscard]] std::string describe_loss(const api::PoolRecord& record);

struct Round {
  /// The inventory comes first, so that a restart is on record before it happens.
  std::vector<Write> writes;
  std::vector<api::Event> events;
  /// Whether the writes restart a plugin.
  bool repairs = false;
  std::optional<Time> revisit;
};

enum class FleetLimit : bool { HasRoom, Reached };

[[nodiscard]] Round plan_round(const fleet::Fleet& fleet, const std::string& node, const WatchdogRules& rules,
                               FleetLimit limit, Time now);

}  // namespace dray::plan
