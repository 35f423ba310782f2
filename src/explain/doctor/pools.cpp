// Checks on what drivers publish.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/absent_devices.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/driver_pod.h"
#include "explain/doctor/remedies.h"
#include "fleet/capacity.h"
#include "fleet/device_plugins.h"
#include "plan/recovery/watchdog.h"

namespace dray::explain {
namespace {

constexpr Code pool_missing{"PoolMissing", Severity::Fault};
constexpr Code pool_lost{"PoolLost", Severity::Fault};
constexpr Code pool_empty{"PoolEmpty", Severity::Fault};
constexpr Code pool_incomplete{"PoolIncomplete", Severity::Fault};
constexpr Code pool_invalid{"PoolInvalid", Severity::Fault};
constexpr Code counters_dropped{"CountersDropped", Severity::Fault};
constexpr Code no_devices{"NoDevices", Severity::Note};
constexpr Code pool_without_node{"PoolWithoutNode", Severity::Warning};
constexpr Code node_without_pool{"NodeWithoutPool", Severity::Warning};

constexpr std::string_view gap_is_normal = "a gap of up to a minute is normal after a kubelet restart";

/// The evidence that a pool without slices should have some; empty if there is none.
std::string why_slices_are_expected(const CheckContext& context, const fleet::Pool& pool) {
  if (const auto claimed = context.fleet.claimed_in(pool.key); !claimed.empty())
    return fmt::format("claims still hold {} of the pool", counted(claimed.size(), "device"));
  if (!context.fleet.nodes().empty() && !context.fleet.nodes().contains(pool.node)) return "";
  return pool.overlay.empty() ? "a DeviceTaint remembers its devices" : "dray has an overlay of it";
}

void check_counters(CheckContext& context, const fleet::Pool& pool) {
  const auto partitions = static_cast<std::size_t>(std::ranges::count_if(pool.devices, fleet::has_lost_counters));
  if (partitions == 0) return;
  context.report(
      {counters_dropped, "pool " + pool.key.text(), pool.node,
       fmt::format("it has {} to be made on demand, and the API server has dropped the shared counters that "
                   "say which overlap, so the scheduler can give the same part of a card to several pods",
                   counted(partitions, "partition")),
       "turn on the feature gate DRAPartitionableDevices in the API server and the scheduler, and then restart "
       "the driver's pods; where you cannot, turn off the driver's feature gate DynamicMIG"});
}

void check_node_of_pool(CheckContext& context, const fleet::Pool& pool) {
  // Files other than a dump may hold only some of the nodes.
  if (!context.provenance.taken || pool.node.empty() || context.fleet.nodes().empty() ||
      context.fleet.nodes().contains(pool.node))
    return;
  const auto name_of_slice = [](const fleet::SlicePtr& slice) { return shell_word(slice->meta.name); };
  context.report(pool_without_node, "pool " + pool.key.text(), pool.node, "there is no node " + pool.node,
                 {"unless the node is about to register, delete the pool's slices",
                  "kubectl delete resourceslice " + join(pool.current, " ", name_of_slice)});
}

void check_pool_without_slices(CheckContext& context, const fleet::Pool& pool) {
  const std::string expectation = why_slices_are_expected(context, pool);
  if (expectation.empty()) return;
  Remedy remedy = remedy_for_driver(context, pool.key.driver, pool.node);
  remedy.advice = "if kubelet has just restarted, wait a minute. Otherwise: " + remedy.advice;
  context.report(pool_missing, "pool " + pool.key.text(), pool.node,
                 fmt::format("its driver publishes no ResourceSlice, but {}; {}", expectation, gap_is_normal),
                 std::move(remedy));
}

void check_pool(CheckContext& context, const fleet::Pool& pool) {
  const auto report = [&](Code code, std::string evidence) {
    context.report(code, "pool " + pool.key.text(), pool.node, std::move(evidence),
                   remedy_for_driver(context, pool.key.driver, pool.node));
  };
  const api::SliceSpec& spec = pool.current.front()->spec;
  const api::KubernetesVersion version = context.snapshot.version();
  if (!pool.complete) {
    report(pool_incomplete, fmt::format("generation {} has {} of the {} announced; {}", spec.generation,
                                        counted(pool.current.size(), "slice"), spec.slice_count,
                                        version.skips_broken_pools() ? "the scheduler skips the pool"
                                                                     : "requests with allocationMode All fail"));
  } else if (plan::observed_state_of(context.fleet, pool.key) == api::PoolState::Empty) {
    report(pool_empty, "its driver publishes the pool, but with no device in it, so it may not see the hardware");
  }
  if (pool.has_duplicates || (version.validates_counters() && !pool.counter_error.empty())) {
    report(pool_invalid, fmt::format("{}, as when the driver runs twice; {}",
                                     pool.has_duplicates ? "a device name repeats" : pool.counter_error,
                                     version.skips_broken_pools()
                                         ? "the scheduler skips the pool"
                                         : "the scheduler gives up on every pod that it tries on this pool"));
  }
  check_counters(context, pool);
  check_node_of_pool(context, pool);
}

Remedy remedy_for_lost_pool(const CheckContext& context, const api::PoolRecord& record, const std::string& node) {
  Remedy remedy = remedy_for_driver(context, record.pool.driver, node);
  const bool was_restarted = record.repaired_at && record.repaired_at >= record.since;
  if (was_restarted && !remedy.command.empty())
    remedy = {fmt::format("a restart has not helped, so read the log of the driver's pod on {}", node)};
  remedy.advice = fmt::format("if the pool is gone for good, forget it with {}. Otherwise: {}",
                              kubectl("delete", {api::Kind::Inventory, {.name = node}}), remedy.advice);
  return remedy;
}

/// Reports and returns the pools that the watchdog has recorded as lost, and that have not come back since.
std::set<api::PoolKey> check_lost_pools(CheckContext& context) {
  std::set<api::PoolKey> lost;
  for (const auto& [node, inventory] : context.fleet.inventories()) {
    for (const api::PoolRecord& record : inventory.pools) {
      if (!api::is_loss(record.state) || plan::observed_state_of(context.fleet, record.pool) == api::PoolState::Present)
        continue;
      lost.insert(record.pool);
      context.report(pool_lost, "pool " + record.pool.text(), node, plan::describe_loss(record),
                     remedy_for_lost_pool(context, record, node));
    }
  }
  return lost;
}

/// Whether the node hands out through device plugins what this driver would: the same vendor's GPUs or, on a node whose
/// GPUs are behind a plugin, any other devices.
bool uses_plugins_instead(const fleet::Fleet& fleet, const api::Node& node, const std::string& driver) {
  const auto is_of_its_vendor = [&](const auto& entry) {
    return entry.first.starts_with(api::vendor_of(driver) + "/");
  };
  const bool has_plugin_gpus = !fleet.plugin_pools_of(node.meta.name).empty();
  return std::ranges::any_of(node.extended_capacity, is_of_its_vendor) ||
         (has_plugin_gpus && (!vendors::driver_named(driver).is_accelerator ||
                              !fleet::plugin_offer_of(fleet, node, vendors::vendor_of_driver(driver)).empty()));
}

std::string_view instance_type_of(const api::Node& node) { return node.meta.label("node.kubernetes.io/instance-type"); }

/// Reports the nodes that lack a pool of this driver although their labels or their peers suggest one.
void check_nodes_of_driver(CheckContext& context, const std::string& driver, const std::set<std::string>& served) {
  struct Peers {
    std::size_t all = 0;
    std::size_t served = 0;
  };
  std::map<std::string_view, Peers> by_type;
  for (const auto& [name, node] : context.fleet.nodes()) {
    ++by_type[instance_type_of(node)].all;
    by_type[instance_type_of(node)].served += served.contains(name) ? 1 : 0;
  }
  const std::string gpu_label = api::vendor_of(driver) + "/gpu.present";
  for (const auto& [name, node] : context.fleet.nodes()) {
    if (served.contains(name) || !node.ready || uses_plugins_instead(context.fleet, node, driver)) continue;
    const std::string_view type = instance_type_of(node);
    const Peers& peers = by_type.at(type);
    std::string expectation;
    if (!type.empty() && peers.served * 2 >= peers.all)
      expectation = fmt::format("{} of the {} nodes of type {} have one", peers.served, peers.all, type);
    if (node.meta.label(gpu_label) == "true" && driver.starts_with("gpu."))
      expectation = fmt::format("it is labelled {}=true", gpu_label);
    if (expectation.empty()) continue;
    context.report(node_without_pool, "node " + name, name,
                   fmt::format("it has no pool of {}, but {}; {}", driver, expectation, gap_is_normal),
                   remedy_for_driver(context, driver, name));
  }
}

}  // namespace

void check_pools(CheckContext& context) {
  const std::set<api::PoolKey> lost = check_lost_pools(context);
  for (const auto& [key, pool] : context.fleet.dra_pools()) {
    if (lost.contains(key)) continue;
    if (pool.current.empty()) {
      check_pool_without_slices(context, pool);
    } else {
      check_pool(context, pool);
    }
  }
  if (looks_scaled_to_zero(context.fleet)) {
    context.report(
        {no_devices, "the cluster", "",
         "no ResourceSlice lists a GPU, and no node shows any sign of one. That is normal while the GPU nodes "
         "are scaled to zero; if there are some, their DRA driver does not run",
         "if there are GPU nodes, check that the DRA driver's pods run"});
  } else if (context.fleet.pools().empty() && !context.fleet.classes().empty()) {
    context.report({pool_missing, "the cluster", "",
                    fmt::format("there is no ResourceSlice at all, but there is DeviceClass {}",
                                context.fleet.classes().begin()->first),
                    "check that the DRA driver's pods run (see: kubectl get daemonsets -A)"});
  }
}

void check_nodes_without_pools(CheckContext& context) {
  api::Named<std::set<std::string>> nodes_by_driver;
  // A driver that publishes nothing anywhere is known only by the class that bears its name.
  for (const auto& [name, device_class] : context.fleet.classes()) {
    if (name.starts_with("gpu.")) nodes_by_driver.try_emplace(name);
  }
  for (const auto& [key, pool] : context.fleet.dra_pools()) {
    nodes_by_driver[key.driver].insert(pool.node);
    for (const fleet::Device& device : pool.devices) nodes_by_driver[key.driver].insert(device.node);
  }
  for (const auto& [driver, served] : nodes_by_driver) {
    if (!served.contains("")) check_nodes_of_driver(context, driver, served);
  }
}

}  // namespace dray::explain
