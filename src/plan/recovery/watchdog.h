#pragma once

// The slice watchdog finds the ResourceSlices that a node has lost for no good reason, and restarts their plugin to get
// them back.

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// How to find a driver's kubelet plugin among the DaemonSet pods of a node.
struct PluginPods {
  /// A pod that matches any one of these is the plugin.
  std::vector<api::LabelSelector> selectors;
  bool may_restart = false;

  [[nodiscard]] bool includes(const api::Pod& pod) const;
};

/// NVIDIA's GPU and compute-domain plugins.
[[nodiscard]] api::Named<PluginPods> known_plugins();

inline constexpr Duration repair_window = std::chrono::minutes(10);

struct WatchdogSettings {
  /// How long slices may be missing before they count as lost. Kubernetes' library for DRA drivers takes up to 56 s to
  /// publish again after a kubelet restart.
  Duration grace = std::chrono::seconds(70);
  /// By driver.
  api::Named<PluginPods> plugins = known_plugins();
  /// How many plugins may be restarted in the whole fleet within any `repair_window`.
  std::size_t max_repairs = 5;
  /// For the drivers that may be restarted: put wiped slices back, and wake the driver of a lost pool before its
  /// restart.
  bool restores_slices = false;

  [[nodiscard]] bool may_repair(const std::string& driver) const;
  /// The newest of the driver's plugin pods on a node; null if it has none there, or its pods are not known.
  [[nodiscard]] const api::Pod* plugin_on(const fleet::Fleet& fleet, const std::string& node,
                                          const std::string& driver) const;

  /// Allows a driver's plugin to be restarted. The text is DRIVER, or DRIVER=LABELS.
  [[nodiscard]] Result<> allow_repair(std::string_view text);
};

/// Present, Missing, Incomplete or Empty.
[[nodiscard]] api::PoolState observed_state_of(const fleet::Fleet& fleet, const api::PoolKey& pool);
/// "it had 8 devices, and has been missing since ..."
[[nodiscard]] std::string describe_loss(const api::PoolRecord& record);

struct WatchdogPlan {
  /// The inventory comes first, so that a restart is on record before it happens.
  std::vector<api::Write> writes;
  std::vector<api::Event> events;
  /// Whether the writes restart a plugin.
  bool repairs = false;
  std::optional<Time> revisit;
};

enum class FleetLimit : bool { HasRoom, Reached };

[[nodiscard]] WatchdogPlan plan_watchdog(const fleet::Fleet& fleet, const std::string& node,
                                         const WatchdogSettings& settings, FleetLimit limit, Time now);

}  // namespace dray::plan
