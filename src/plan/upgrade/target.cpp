#include "plan/upgrade/target.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/drivers.h"
#include "plan/node/operands.h"
#include "plan/recovery/watchdog.h"

namespace dray::plan {
namespace {

/// The ControllerRevision of the DaemonSet's template. The one with the highest number may be another, since the
/// watches on DaemonSets and on revisions may lag behind each other.
const api::Revision* present_revision(const fleet::Fleet& fleet, const api::DaemonSet& daemon_set) {
  const api::Revision* found = nullptr;
  for (const auto& [ref, revision] : fleet.revisions()) {
    const api::Owner* owner = revision.meta.controller();
    const bool is_its = owner && ref.ns == daemon_set.meta.ns && owner->name == daemon_set.meta.name &&
                        api::same_uid(owner->uid, daemon_set.meta.uid);
    if (is_its && revision.template_digest == daemon_set.template_digest && (!found || revision.number > found->number))
      found = &revision;
  }
  return found;
}

/// Refuses only an expectation that can never be evaluated. It may well be false now, or read an attribute that only
/// the new driver publishes.
Result<> check_expectation(const UpgradeTarget& target, const fleet::Expression& expectation) {
  const auto& previous_revisions = target.upgrade.status.previous_revisions;
  if (previous_revisions && previous_revisions->contains(target.revision)) return {};  // A rollback skips it.
  DRAY_TRY(expectation.check_constants());
  if (previous_revisions) return {};  // The devices were tried at the start.
  for (const auto& [name, node] : target.fleet.nodes()) {
    if (!std::ranges::includes(node.meta.labels, target.upgrade.spec.node_selector) || !target.driver_on(name))
      continue;
    for (const fleet::Device* device : target.devices_on(node))
      DRAY_TRY(within(device->key.text(), expectation.check_against(device->key.pool.driver, *device->published)));
  }
  return {};
}

/// By driver: the labels of the plugins that dray recognises without --repair-driver.
const api::Named<PluginPods>& plugin_labels() {
  static const api::Named<PluginPods> plugins = known_plugins();
  return plugins;
}

/// The DaemonSet of a pool's plugin, if the slice watchdog has found it by the labels of --repair-driver; or null.
const api::ObjectRef* recorded_plugin_of(const fleet::Fleet& fleet, const fleet::Pool& pool) {
  const api::Inventory* inventory = find_in(fleet.inventories(), pool.node);
  const api::PoolRecord* record = inventory ? find_by(inventory->pools, pool.key, &api::PoolRecord::pool) : nullptr;
  return record && !record->daemon_set.name.empty() ? &record->daemon_set : nullptr;
}

bool is_known_plugin(const UpgradeTarget& target, const api::Pod& pod) {
  const api::NodeDrainRules& rules = target.upgrade.spec.drain;
  const auto has_its_labels = [&](const auto& entry) {
    return fleet::is_drained_driver(rules, entry.first) && entry.second.includes(pod);
  };
  const auto is_recorded_for = [&](const fleet::Pool* pool) {
    const api::ObjectRef* recorded = recorded_plugin_of(target.fleet, *pool);
    return recorded && api::daemon_set_of(pod) == *recorded && fleet::is_drained_driver(rules, pool->key.driver);
  };
  return std::ranges::any_of(plugin_labels(), has_its_labels) ||
         std::ranges::any_of(target.fleet.pools_of(pod.node), is_recorded_for);
}

}  // namespace

std::string_view revision_of(const api::Meta& meta) { return meta.label(api::revision_label); }

Result<UpgradeTarget> UpgradeTarget::of(const fleet::Fleet& fleet, const api::Upgrade& upgrade) {
  const api::UpgradeSpec& spec = upgrade.spec;
  const api::DaemonSet* daemon_set = find_in(fleet.daemon_sets(), spec.daemon_set);
  if (!daemon_set) return fail(Fault::NotFound, "there is no DaemonSet {}", spec.daemon_set.text());
  if (!daemon_set->on_delete) {
    return fail(Fault::Rejected,
                "DaemonSet {} has the update strategy RollingUpdate, so Kubernetes would replace the driver under "
                "running pods; set it to OnDelete first",
                spec.daemon_set.text());
  }
  // The drivers' names are checked only at the start, since the upgrade itself may take the last slices away.
  if (!upgrade.status.previous_revisions) DRAY_TRY(fleet::check_drivers(fleet, spec.drain.drivers));
  UpgradeTarget target{fleet, upgrade, *daemon_set};
  target.schedule = DRAY_TRY(Schedule::of(spec.start_at, spec.window));
  if (!spec.wait_for_pods.empty())
    target.awaited_pods = DRAY_TRY(within("waitForPods", api::parse_label_selector(spec.wait_for_pods)));
  if (!spec.expect.empty())
    target.expectation =
        DRAY_TRY(within("expect", fleet.expressions().get(spec.expect, fleet::Expression::Dialect::Strict)));
  const api::Revision* revision = present_revision(fleet, *daemon_set);
  if (!revision)
    return fail(Fault::Unavailable, "waiting for Kubernetes to record the template of DaemonSet {}",
                spec.daemon_set.text());
  target.revision = revision_of(revision->meta);
  if (target.expectation)
    DRAY_TRY(within("expect can never be evaluated", check_expectation(target, *target.expectation)));
  return target;
}

const api::Pod* UpgradeTarget::driver_on(const std::string& node) const {
  const api::Pod* found = nullptr;
  for (const api::Pod* pod : fleet.pods_on(node)) {
    if (api::daemon_set_of(*pod) == upgrade.spec.daemon_set && (!found || found->meta.deleting)) found = pod;
  }
  return found;
}

bool UpgradeTarget::is_current(const api::Pod& driver) const { return revision_of(driver.meta) == revision; }

bool UpgradeTarget::is_outdated(const api::Node& node) const {
  const api::Pod* driver = driver_on(node.meta.name);
  return driver && !is_current(*driver);
}

bool UpgradeTarget::would_run_driver_on(const api::Node& node) const {
  return daemon_set.placement.admits(node.meta) && !taint_against(daemon_set, node);
}

std::string UpgradeTarget::why_pods_cannot_restart(const api::Node& node) const {
  if (!daemon_set.placement.admits(node.meta))
    return fmt::format("DaemonSet {} no longer selects it", daemon_set.meta.ref().text());
  std::set<api::ObjectRef> stopped = paused_by(node, true);
  stopped.insert(daemon_set.meta.ref());
  for (const api::Pod* pod : standalone_plugins_on(node)) stopped.insert(daemon_set_ref(*pod));
  return why_cannot_restart(fleet, node, stopped);
}

std::set<std::string> UpgradeTarget::labels_to_pause(const api::Node& node, bool with_plugin) const {
  std::set<std::string> labels;
  for (const auto& [key, value] : node.meta.labels) {
    const bool is_plugin_label = fits_any(key, upgrade.spec.plugin_labels, {dra_plugin_label});
    const bool is_wanted =
        is_plugin_label ? with_plugin : fits_any(key, upgrade.spec.operand_labels, {"nvidia.com/gpu.deploy.*"});
    if (is_wanted && key != driver_label && daemon_set.placement.admits(with_paused(node, {key}).meta))
      labels.insert(key);
  }
  return labels;
}

std::set<api::ObjectRef> UpgradeTarget::paused_by(const api::Node& node, bool with_plugin) const {
  return daemon_sets_paused_by(fleet, node, labels_to_pause(node, with_plugin));
}

std::vector<const api::Pod*> UpgradeTarget::standalone_plugins_on(const api::Node& node) const {
  std::vector<const api::Pod*> pods = fleet.pods_on(node.meta.name);
  std::erase_if(pods, [&](const api::Pod* pod) { return !is_known_plugin(*this, *pod); });
  if (pods.empty()) return pods;
  const std::set<api::ObjectRef> paused = paused_by(node, true);
  std::erase_if(pods, [&](const api::Pod* pod) {
    const api::ObjectRef owner = daemon_set_ref(*pod);
    return owner == upgrade.spec.daemon_set || paused.contains(owner) || !fleet.daemon_sets().contains(owner);
  });
  return pods;
}

std::vector<const fleet::Pool*> UpgradeTarget::pools_of_known_plugins(const api::Node& node) const {
  std::vector<const fleet::Pool*> pools = fleet.pools_of(node.meta.name);
  std::erase_if(pools, [&](const fleet::Pool* pool) {
    return !plugin_labels().contains(pool->key.driver) && !recorded_plugin_of(fleet, *pool);
  });
  return pools;
}

std::vector<const fleet::Device*> UpgradeTarget::devices_on(const api::Node& node) const {
  std::vector<const fleet::Device*> devices;
  for (const fleet::Pool* pool : fleet.pools_near(node.meta.name)) {
    if (!pool->complete || !fleet::is_drained_driver(upgrade.spec.drain, pool->key.driver)) continue;
    for (const fleet::Device& device : pool->devices) {
      if (device.published && device.node == node.meta.name) devices.push_back(&device);
    }
  }
  return devices;
}

}  // namespace dray::plan
