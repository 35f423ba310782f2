#include "controller/instruments.h"

#include <algorithm>

namespace dray::controller {
namespace {

using telemetry::Gauge;

constexpr Gauge devices_gauge{"dray_devices", "Devices in the cluster."};
constexpr Gauge tainted_gauge{"dray_devices_tainted", "Devices that DeviceTaints take out of service."};
constexpr Gauge taints_gauge{"dray_device_taints", "DeviceTaints."};
constexpr Gauge conditions_gauge{"dray_device_taint_conditions", "DeviceTaints for which a condition is true."};
constexpr Gauge pods_gauge{"dray_drain_pods", "Pods still on drained devices, by what holds them."};
constexpr Gauge overlays_gauge{"dray_overlays", "Pools that have an overlay."};
constexpr Gauge patches_gauge{"dray_patches", "ResourceSlicePatches, by whether they are in force."};
constexpr Gauge rules_gauge{"dray_rules", "DeviceTaintRules that dray made."};

constexpr Gauge upgrades_gauge{"dray_upgrades", "DriverUpgrades, by state."};
constexpr Gauge upgrade_nodes_gauge{"dray_upgrade_nodes", "The nodes of DriverUpgrades that have not ended, by state."};
constexpr Gauge upgrade_wait_gauge{"dray_upgrade_longest_step_seconds",
                                   "The longest that any node has been in its present step, in whole minutes."};

constexpr Gauge lost_gauge{"dray_pool_lost",
                           "1 for each pool that stays missing, incomplete or empty on a Ready node."};

void measure_pools(const fleet::Fleet& fleet, telemetry::Metrics& metrics) {
  std::map<telemetry::Labels, double> lost;
  for (const auto& [node, inventory] : fleet.inventories()) {
    for (const api::PoolRecord& record : inventory.pools) {
      if (!api::is_loss(record.state)) continue;
      lost[{{"node", node},
            {"driver", record.pool.driver},
            {"pool", record.pool.name},
            {"state", std::string(name_of(record.state))}}] = 1;
    }
  }
  metrics.replace(lost_gauge, lost);
}

std::string state_of(const api::Upgrade& upgrade) {
  if (upgrade.status.is(api::conditions::complete)) return "complete";
  if (upgrade.spec.aborted) return "aborted";
  if (upgrade.status.is(api::conditions::blocked)) return "blocked";
  return upgrade.spec.paused ? "paused" : "progressing";
}

void measure_upgrades(const fleet::Fleet& fleet, telemetry::Metrics& metrics) {
  api::Named<std::size_t> upgrades{{"complete", 0}, {"aborted", 0}, {"blocked", 0}, {"paused", 0}, {"progressing", 0}};
  api::Named<std::size_t> nodes{{"pending", 0}, {"in_progress", 0}, {"failed", 0}, {"done", 0}};
  Duration longest{};
  for (const auto& [name, upgrade] : fleet.upgrades()) {
    const api::UpgradeStatus& status = upgrade.status;
    ++upgrades[state_of(upgrade)];
    if (upgrade.spec.aborted || status.is(api::conditions::complete)) continue;
    nodes["done"] += status.up_to_date;
    nodes["pending"] += status.matched - std::min(status.matched, status.up_to_date + status.nodes.size());
    for (const api::NodeProgress& progress : status.nodes) {
      ++nodes[progress.failed ? "failed" : "in_progress"];
      longest = std::max(longest, progress.waited);
    }
  }
  for (const auto& [state, count] : upgrades)
    metrics.set(upgrades_gauge, {{"state", state}}, static_cast<double>(count));
  for (const auto& [state, count] : nodes)
    metrics.set(upgrade_nodes_gauge, {{"state", state}}, static_cast<double>(count));
  metrics.set(upgrade_wait_gauge, {}, std::chrono::duration<double>(longest).count());
}

}  // namespace

void measure(const fleet::Fleet& fleet, const plan::Coverage& coverage,
             const api::Named<std::map<api::Hold, std::size_t>>& holds_by_taint, telemetry::Metrics& metrics) {
  const auto set = [&](const Gauge& gauge, auto count, const telemetry::Labels& labels = {}) {
    metrics.set(gauge, labels, static_cast<double>(count));
  };
  measure_upgrades(fleet, metrics);
  measure_pools(fleet, metrics);
  std::set<api::DeviceKey> tainted;
  for (const auto& [name, cover] : coverage.covers()) {
    if (cover.standing != plan::Standing::Active) continue;
    for (const fleet::Device& device : fleet::devices_in(cover.selection)) tainted.insert(device.key);
  }
  set(devices_gauge, fleet.device_count());
  set(tainted_gauge, tainted.size());
  set(taints_gauge, fleet.taints().size());
  set(overlays_gauge, std::ranges::count_if(fleet.pools(), [](const auto& e) { return !e.second.overlay.empty(); }));
  set(rules_gauge, std::ranges::count_if(fleet.rules(), [](const auto& e) { return !e.second.made_for().empty(); }));

  const auto in_force = std::ranges::count_if(
      fleet.patches(), [](const auto& e) { return e.second.status.is(api::conditions::enforced); });
  set(patches_gauge, in_force, {{"enforced", "true"}});
  set(patches_gauge, std::ssize(fleet.patches()) - in_force, {{"enforced", "false"}});
  for (const std::string_view type : {api::conditions::enforced, api::conditions::drained, api::conditions::blocked}) {
    const auto holds = [&](const auto& entry) { return entry.second.status.is(type); };
    set(conditions_gauge, std::ranges::count_if(fleet.taints(), holds), {{"condition", std::string(type)}});
  }
  api::Named<std::size_t> pods;
  for (const std::string_view hold : api::hold_names) pods.emplace(hold, 0);
  for (const auto& [name, holds] : holds_by_taint) {
    for (const auto& [hold, count] : holds) pods.at(std::string(api::name_of(hold))) += count;
  }
  for (const auto& [hold, count] : pods) set(pods_gauge, count, {{"hold", hold}});
}

}  // namespace dray::controller
