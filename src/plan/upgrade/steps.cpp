#include "plan/upgrade/steps.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/drivers.h"
#include "fleet/matching.h"
#include "plan/drain/arrivals.h"
#include "plan/limit.h"
#include "plan/node/edits.h"
#include "plan/node/operands.h"
#include "plan/node/waits.h"
#include "plan/overlay/overlay.h"

namespace dray::plan {
namespace {

using api::Step;

/// Whether anyone has tainted the device: its driver, a DeviceTaintRule, or dray's overlay.
bool is_tainted(const fleet::Fleet& fleet, const fleet::Device& device) {
  const auto has_effect = [](const api::Taint& taint) { return taint.effect != api::Effect::None; };
  const auto taints_device = [&](const api::Rule* rule) {
    return has_effect(rule->taint) && fleet::applies(fleet, *rule, device);
  };
  const auto sources = overlay_sources_of(fleet.pools().at(device.key.pool));
  return std::ranges::any_of(device.published->taints, has_effect) ||
         std::ranges::any_of(fleet.rules_near(device.key.pool), taints_device) ||
         find_by(sources, api::Kind::DeviceTaint, &api::ObjectId::kind) != nullptr;
}

/// By DRA driver or device-plugin resource.
api::Named<std::size_t> count_devices(const UpgradeTarget& target, const api::Node& node) {
  api::Named<std::size_t> counts;
  for (const fleet::Device* device : target.devices_on(node)) ++counts[device->key.pool.driver];
  for (const auto& [resource, amount] : node.allocatable) {
    if (fleet::is_drained_resource(target.upgrade.spec.drain, resource))
      counts[resource] = static_cast<std::size_t>(amount.nanos() / Quantity::nanos_per_unit);
  }
  return counts;
}

}  // namespace

NodeScope drain_scope_of(const UpgradeTarget& target, const api::Node& node, Time now) {
  const auto record = api::operation_record_of(node.meta);
  NodeScope scope{.node = node.meta.name,
                  .rules = target.upgrade.spec.drain,
                  .closed_at = record ? record->cordoned_at : now,
                  .spared = target.paused_by(node, true)};
  scope.spared.insert(target.upgrade.spec.daemon_set);
  for (const api::Pod* plugin : target.standalone_plugins_on(node)) scope.spared.insert(daemon_set_ref(*plugin));
  return scope;
}

void UpgradeSteps::record_devices(api::NodeOperationRecord& record) const {
  record.devices = count_devices(target_, node_);
  record.cards = cards_on(target_.fleet, node_.meta.name, target_.upgrade.spec.drain);
}

StepResult UpgradeSteps::wait_for_pods() const {
  if (has_new_driver()) return StepResult::go_to(Step::ReplaceDriver);
  for (const api::Pod* pod : target_.fleet.pods_on(node_.meta.name)) {
    const bool is_awaited =
        target_.awaited_pods && pod->can_finish && api::matches(*target_.awaited_pods, pod->meta.labels);
    if (is_awaited && pod->phase != api::Phase::Finished) return wait_for_pod(*pod, "to finish");
  }
  return StepResult::done();
}

StepResult UpgradeSteps::evict(api::NodeOperationRecord& record) const {
  if (has_new_driver()) return StepResult::go_to(Step::ReplaceDriver);
  if (auto blocked = block_if_pods_cannot_restart()) return *std::move(blocked);
  const Drain drain = current_drain();
  if (auto blocked = block_if_driver_stays_in_use(drain)) return *std::move(blocked);
  if (!drain.holders.empty()) {
    StepResult result = wait_for_holders(drain.holders);
    result.evictions = drain.evictions;
    return result;
  }
  if (now_ < record.cordoned_at + binding_lag)
    return StepResult::waiting("waiting a few seconds for pods that were scheduled just before the cordon");
  StepResult result = keep_driver_taints(record);
  if (result.is_done()) record_operands(target_.fleet, node_, target_.paused_by(node_, true), record);
  return result;
}

StepResult UpgradeSteps::pause(NodeDraft& draft, bool with_plugin) const {
  if (has_new_driver()) return StepResult::go_to(Step::ReplaceDriver);
  if (auto blocked = block_if_pods_cannot_restart()) return *std::move(blocked);
  const Drain drain = current_drain();
  if (must_evict_again(drain)) return StepResult::go_to(Step::Evict);
  // k8s-driver-manager restores the labels whenever it runs, whoever has paused them.
  pause_labels(draft.node, draft.record, target_.labels_to_pause(node_, with_plugin));
  if (const auto pods = pods_of(target_.paused_by(node_, with_plugin)); !pods.empty())
    return wait_for_pod(*pods.front(), "to stop");
  return drain.holders.empty() ? StepResult::done() : wait_for_holders(drain.holders);
}

StepResult UpgradeSteps::replace_driver(api::NodeOperationRecord& record) const {
  if (auto blocked = block_if_pods_cannot_restart()) return *std::move(blocked);
  if (!driver_) return wait_for_daemon_sets(target_.fleet, node_, {target_.upgrade.spec.daemon_set});
  if (driver_->meta.deleting) return wait_for_pod(*driver_, "to stop");
  if (has_new_driver()) {
    if (!driver_->ready) return wait_for_pod(*driver_, "to be ready");
    record_stale_plugins(record);
    return StepResult::done();
  }
  const Drain drain = current_drain();
  const bool is_empty = pods_of(target_.paused_by(node_, true)).empty() && drain.holders.empty();
  if (!is_empty || now_ < record.cordoned_at + binding_lag) return StepResult::go_to(Step::Evict);
  if (auto blocked = block_if_driver_stays_in_use(drain)) return *std::move(blocked);

  api::RemoveDriver remove{.pod = driver_->meta, .node = node_.meta.name, .may_use_device = fleet::is_relevant};
  for (const api::Pod* pod : target_.fleet.pods_on(node_.meta.name)) remove.known.insert(pod->meta.uid);
  StepResult result = wait_for_pod(*driver_, "to stop");
  result.writes.emplace_back(std::move(remove));
  return result;
}

/// The old driver's ResourceSlices may still be there, so validating them proves nothing until the plugin is back.
StepResult UpgradeSteps::resume(const api::NodeOperationRecord& record) const {
  if (has_old_driver()) return StepResult::go_to(Step::Evict);
  for (const api::Pod* pod : target_.fleet.pods_on(node_.meta.name)) {
    const SharedString* stale_uid = find_in(record.stale_plugins, daemon_set_ref(*pod).text());
    if (!stale_uid || *stale_uid != pod->meta.uid) continue;
    StepResult result = wait_for_pod(*pod, "to stop, since it started before the new driver");
    if (!pod->meta.deleting) result.writes.emplace_back(api::Remove{api::Kind::Pod, pod->meta});
    return result;
  }
  return wait_for_daemon_sets(target_.fleet, node_, awaited_daemon_sets(record));
}

StepResult UpgradeSteps::validate(const api::NodeOperationRecord& record) const {
  if (has_old_driver()) return StepResult::go_to(Step::Evict);
  if (!driver_ || !driver_->ready) return StepResult::waiting("waiting for the driver's pod to be ready again");
  api::Named<std::size_t> counts = count_devices(target_, node_);
  for (const auto& [source, before] : record.devices) {
    if (counts[source] >= before) continue;
    return StepResult::waiting(
        fmt::format("only {} of the {} of {} are back", counts[source], counted(before, "device"), source));
  }
  // The expectation describes the new driver, so it cannot hold after a rollback.
  if (!target_.expectation || target_.upgrade.status.is_rollback()) return StepResult::done();
  const auto devices = target_.devices_on(node_);
  if (devices.empty()) return StepResult::waiting("the node publishes no device to test the expectation on");
  for (const fleet::Device* device : devices) {
    const Result<bool> met = target_.expectation->test(device->key.pool.driver, *device->published);
    if (met == true) continue;
    return StepResult::waiting(fmt::format("device {} fails the upgrade's --expect: {}", device->key.text(),
                                           met ? target_.upgrade.spec.expect + " is false" : met.error().message));
  }
  return StepResult::done();
}

Drain UpgradeSteps::current_drain() const {
  return plan_drain(target_.fleet, drain_scope_of(target_, node_, now_), refusals_, now_);
}

std::optional<StepResult> UpgradeSteps::block_if_pods_cannot_restart() const {
  if (!has_old_driver()) return std::nullopt;
  std::string why = target_.why_pods_cannot_restart(node_);
  return why.empty() ? std::nullopt : std::optional(StepResult::blocked(std::move(why)));
}

/// Blocks on the pods that the drain leaves on the node, unless the upgrade's spec allows them to stay.
std::optional<StepResult> UpgradeSteps::block_if_driver_stays_in_use(const Drain& drain) const {
  const api::Consent& consent = target_.upgrade.spec.drain.consent;
  std::vector<Holder> staying = drain.bystanders;
  std::erase_if(staying, [&](const Holder& holder) {
    const api::Pod* pod = find_in(target_.fleet.pods(), api::ObjectRef{holder.ns, holder.pod});
    return consent.ignore_other_holders || (consent.ignore_daemon_sets && pod && api::daemon_set_of(*pod));
  });
  std::ranges::copy_if(drain.holders, std::back_inserter(staying), api::is_immovable, &Holder::hold);
  if (staying.empty()) return std::nullopt;
  std::vector<std::string> lines;
  std::ranges::transform(staying, std::back_inserter(lines), &Holder::line);
  std::string message =
      fmt::format("these would still hold the driver: {}. Stop them, or set eviction.ignoreOtherHolders",
                  join_some(lines, "; ", 5));
  return with_holder(StepResult::blocked(std::move(message)), staying.front());
}

/// Whether a pod has arrived since the eviction. Kubelet needs the DRA plugin to stop it, so the plugin must resume.
/// A claim that is only waiting to be released does not count.
bool UpgradeSteps::must_evict_again(const Drain& drain) const {
  const auto is_pod = [](const Holder& holder) { return holder.hold != api::HoldReason::Releasing; };
  return has_old_driver() && !driver_->meta.deleting && std::ranges::any_of(drain.holders, is_pod);
}

StepResult UpgradeSteps::wait_for_holders(const std::vector<Holder>& holders) const {
  return plan::wait_for_holders(
      holders,
      "for an upgrade under way, set that in spec.eviction: kubectl edit driverupgrade " + target_.upgrade.meta.name);
}

/// Done once DeviceTaints are in force for all the taints that the node's DRA plugins would forget when they stop.
StepResult UpgradeSteps::keep_driver_taints(const api::NodeOperationRecord& record) const {
  std::vector<TaintsToKeep> taints;
  for (const fleet::Pool* pool : target_.pools_of_known_plugins(node_))
    taints.push_back({pool->key, driver_taints_in(*pool)});
  return plan::keep_driver_taints(target_.fleet, node_, taints, record, now_);
}

/// A DRA plugin that started before the new driver stays bound to the old driver's root, and cannot prepare claims.
/// That happens if no label pauses the plugin, or if k8s-driver-manager has resumed it early.
void UpgradeSteps::record_stale_plugins(api::NodeOperationRecord& record) const {
  std::set<api::ObjectRef> plugins = target_.paused_by(node_, true);
  for (const api::ObjectRef& operand : target_.paused_by(node_, false)) plugins.erase(operand);
  for (const api::Pod* pod : target_.standalone_plugins_on(node_)) plugins.insert(daemon_set_ref(*pod));
  record.stale_plugins.clear();
  for (const api::Pod* pod : pods_of(plugins)) {
    if (!pod->meta.deleting) record.stale_plugins[daemon_set_ref(*pod).text()] = pod->meta.uid;
  }
}

/// The operands that were ready before, and the plugins that were restarted. An operand that claims every card, as
/// DCGM does, cannot start while a card is tainted, and is then not awaited.
std::set<api::ObjectRef> UpgradeSteps::awaited_daemon_sets(const api::NodeOperationRecord& record) const {
  const bool has_tainted_card = std::ranges::any_of(
      target_.devices_on(node_), [&](const fleet::Device* device) { return is_tainted(target_.fleet, *device); });
  std::set<api::ObjectRef> awaited = target_.paused_by(node_, true);
  std::erase_if(awaited, [&](const api::ObjectRef& ref) {
    return !record.operands.contains(ref.text()) ||
           (has_tainted_card && record.operands_with_claims.contains(ref.text()));
  });
  for (const auto& [ref, daemon_set] : target_.fleet.daemon_sets()) {
    if (record.stale_plugins.contains(ref.text()) && daemon_set.placement.admits(node_.meta)) awaited.insert(ref);
  }
  return awaited;
}

std::vector<const api::Pod*> UpgradeSteps::pods_of(const std::set<api::ObjectRef>& daemon_sets) const {
  return daemon_pods_on(target_.fleet, node_, daemon_sets);
}

}  // namespace dray::plan
