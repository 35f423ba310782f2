#include "explain/doctor/driver_pod.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/remedies.h"
#include "plan/node/driver_work.h"
#include "plan/recovery/driver_taints.h"
#include "plan/recovery/watchdog.h"
#include "vendors/vendors.h"

namespace dray::explain {
namespace {

/// What is known of a node's pools: its NodeInventory, and what they publish now.
std::vector<api::PoolRecord> records_of(const fleet::Fleet& fleet, const std::string& node) {
  const api::Inventory* inventory = find_in(fleet.inventories(), node);
  std::vector<api::PoolRecord> records = inventory ? inventory->pools : std::vector<api::PoolRecord>{};
  for (const fleet::Pool* pool : fleet.pools_of(node))
    records.push_back({.pool = pool->key, .driver_taints = plan::driver_taints_in(*pool)});
  return records;
}

const api::Pod* driver_pod_on(const fleet::Fleet& fleet, const std::string& driver, const std::string& node,
                              const std::vector<api::PoolRecord>& records) {
  static const api::Named<plan::PluginPods> plugins = plan::known_plugins();
  const plan::PluginPods* plugin = find_in(plugins, driver);
  const api::Pod* newest = nullptr;
  for (const api::Pod* pod : fleet.pods_on(node)) {
    const auto names_its_owner = [&](const api::PoolRecord& record) {
      return record.pool.driver == driver && api::daemon_set_of(*pod) == record.daemon_set;
    };
    const bool is_drivers = (plugin && plugin->includes(*pod)) || std::ranges::any_of(records, names_its_owner);
    if (is_drivers && (!newest || pod->meta.created > newest->meta.created)) newest = pod;
  }
  return newest;
}

bool has_lost_a_card(const api::PoolRecord& record) {
  const std::string_view key = vendors::driver_named(record.pool.driver).lost_card_taint;
  return !key.empty() && find_by(record.driver_taints, key, &api::DriverTaint::key);
}

/// The cards that would return to service if the pod forgot its taints. One pod serves all of a vendor's drivers.
std::set<std::string> targets_to_cordon(const CheckContext& context, const std::string& node,
                                        const std::vector<api::PoolRecord>& records) {
  std::set<std::string> targets;
  for (const api::PoolRecord& record : records) {
    for (const api::DriverTaint& taint : record.driver_taints) {
      api::DeviceIdentity device{.key = {record.pool, taint.device}, .node = node, .id = taint.card};
      if (const auto* card = find_by(record.cards, taint.card, &api::DeviceIdentity::card)) device = *card;
      if (!cordon_of(context, device)) targets.insert(target_for_remembered(context.fleet, device));
    }
  }
  return targets;
}

/// Why the node itself keeps any driver from publishing, with what to do; empty if it does not.
std::string advice_on_node(const CheckContext& context, const std::string& name) {
  const api::Node* node = find_in(context.fleet.nodes(), name);
  if (!node) {
    const bool is_gone =
        context.provenance.taken && !context.fleet.is_forbidden(api::Kind::Node) && !context.fleet.nodes().empty();
    return is_gone
               ? fmt::format("node {} is gone; wait for Kubernetes to delete its pods and release their claims", name)
               : "";
  }
  if (!node->ready)
    return fmt::format("bring back its node, which is not ready (see: {})",
                       kubectl("describe", {api::Kind::Node, node->meta.ref()}));
  const plan::DriverWork work = plan::driver_work_on(*node);
  if (work == plan::DriverWork::Repairing)
    return "wait for the repair of a card on the node, which stops the DRA driver (see: dray repair status)";
  return work == plan::DriverWork::Replacing || work == plan::DriverWork::Returning
             ? "wait for the upgrade of the node's GPU driver, which stops the DRA driver (see: dray upgrade status)"
             : "";
}

}  // namespace

Remedy remedy_for_driver(const CheckContext& context, const std::string& driver, const std::string& node) {
  if (node.empty()) return {fmt::format("read the log of the pod of {} that publishes the pool", driver)};
  if (std::string advice = advice_on_node(context, node); !advice.empty()) return {std::move(advice)};
  std::vector<api::PoolRecord> records = records_of(context.fleet, node);
  std::erase_if(records,
                [&](const auto& record) { return api::vendor_of(record.pool.driver) != api::vendor_of(driver); });
  if (std::ranges::any_of(records, has_lost_a_card))
    return {fmt::format("the driver has reported a lost card on {}, so {}", node, lost_card_advice)};

  const api::Pod* pod = driver_pod_on(context.fleet, driver, node, records);
  if (!pod) {
    return {
        fmt::format("find the pod of {} on {}. If it is ready, delete it so that it starts anew; if it keeps "
                    "crashing, that will not help, and its log says why (see: {})",
                    driver, node, command_to_list_pods_on(node))};
  }
  const api::ObjectId id{api::Kind::Pod, pod->meta.ref()};
  if (pod->phase == api::Phase::Pending || pod->meta.deleting) {
    return {fmt::format("the driver's pod {} has yet to {}; if that lasts, its events say why (see: {})", id.ref.text(),
                        pod->meta.deleting ? "stop" : "start", kubectl("describe", id))};
  }
  if (!pod->ready) {
    return {
        fmt::format("the driver's pod {} is not ready, and another restart will not help. If it crashes on a card "
                    "that it cannot open, drain the node and reboot it (see: kubectl logs {} -n {} --all-containers)",
                    id.ref.text(), shell_word(id.ref.name), shell_word(id.ref.ns))};
  }
  const std::set<std::string> tainted = targets_to_cordon(context, node, records);
  if (tainted.empty()) return {"restart the driver's pod on " + node, kubectl("delete", id)};
  if (tainted.contains("")) {
    return {
        fmt::format("apply a DeviceTaint for what the driver has tainted, since it forgets that, and then restart its "
                    "pod {} (see: {} -o yaml)",
                    id.ref.text(), kubectl("get", {api::Kind::Inventory, {.name = node}}))};
  }
  return {
      fmt::format("restart the driver's pod on {}; first cordon what it has tainted, since it forgets that", node),
      fmt::format("dray cordon {} --reason 'tainted by its driver' && {}", join(tainted, " "), kubectl("delete", id))};
}

}  // namespace dray::explain
