// Checks on what drivers publish.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/checks.h"
#include "plan/watchdog.h"

namespace dray::explain {
namespace {

constexpr Code pool_missing{"PoolMissing", Severity::Fault};
constexpr Code pool_lost{"PoolLost", Severity::Fault};
constexpr Code pool_empty{"PoolEmpty", Severity::Fault};
constexpr Code pool_incomplete{"PoolIncomplete", Severity::Fault};
constexpr Code pool_invalid{"PoolInvalid", Severity::Fault};
constexpr Code pool_without_node{"PoolWithoutNode", Severity::Warning};
constexpr Code node_without_pool{"NodeWithoutPool", Severity::Warning};

constexpr std::string_view restart_after_a_wait =
    "a gap of up to a minute is normal after a kubelet restart; past that, restart the driver's pod";

std::string on(const std::string& node) { return node.empty() ? "" : " on " + node; }

/// What shows that a pool without slices should have some; empty if nothing does.
std::string sign_of(const Examination& exam, const fleet::Pool& pool) {
  if (const auto claimed = exam.fleet.claimed_in(pool.key); !claimed.empty())
    return fmt::format("claims hold {} of it", counted(claimed.size(), "device"));
  if (!exam.fleet.nodes().empty() && !exam.fleet.nodes().contains(pool.node)) return "";
  return pool.overlay.empty() ? "a DeviceTaint remembers its devices" : "dray has an overlay of it";
}

void check_pool(Examination& exam, const fleet::Pool& pool) {
  const auto report = [&](Code code, std::string evidence, std::string remedy) {
    exam.report({code, "pool " + pool.key.text(), pool.node, std::move(evidence), std::move(remedy)});
  };
  if (pool.current.empty()) {
    const std::string sign = sign_of(exam, pool);
    if (!sign.empty())
      report(pool_missing, "its driver publishes no ResourceSlice, but " + sign,
             fmt::format("{}{}", restart_after_a_wait, on(pool.node)));
    return;
  }
  const api::SliceSpec& spec = pool.current.front()->spec;
  const std::string restart = "restart the driver's pod" + on(pool.node);
  const bool strict = exam.supply.minor() >= 35;
  if (!pool.complete) {
    report(pool_incomplete,
           fmt::format("generation {} has {} of the {} announced; {}", spec.generation,
                       counted(pool.current.size(), "slice"), spec.slice_count,
                       strict ? "the scheduler skips the pool" : "requests for all devices fail"),
           "if it stays so, " + restart);
  } else if (std::ranges::none_of(pool.devices,
                                  [](const fleet::Device& device) { return device.published != nullptr; })) {
    report(pool_empty, "it is complete, and lists no device",
           "check that the driver sees the hardware, then " + restart);
  }
  if (pool.has_duplicates || (strict && !pool.counter_flaw.empty())) {
    report(pool_invalid,
           fmt::format("{}; {}", pool.has_duplicates ? "a device name repeats" : pool.counter_flaw,
                       strict ? "the scheduler skips the pool"
                              : "the scheduler gives up on every pod for which it meets the pool"),
           "look for two copies of the driver, then " + restart);
  }
  // Files other than a dump may hold only some of the nodes.
  if (exam.provenance.taken && !pool.node.empty() && !exam.fleet.nodes().empty() &&
      !exam.fleet.nodes().contains(pool.node)) {
    report(pool_without_node, fmt::format("there is no node {}", pool.node),
           "delete ResourceSlice/" + pool.current.front()->meta.name);
  }
}

/// Reports the pools that the watchdog holds to be lost, and that still are.
std::set<api::PoolKey> check_losses(Examination& exam) {
  std::set<api::PoolKey> lost;
  for (const auto& [node, inventory] : exam.fleet.inventories()) {
    for (const api::PoolRecord& record : inventory.pools) {
      if (!api::is_loss(record.state) || plan::symptom_of(exam.fleet, record.pool) == api::PoolState::Present) continue;
      lost.insert(record.pool);
      const bool was_tried = record.repaired_at >= record.since;
      exam.report({pool_lost, "pool " + record.pool.text(), node, plan::describe_loss(record),
                   fmt::format("{} on {}; if it is gone for good: kubectl delete nodeinventory {}",
                               was_tried ? "a restart has not helped, so read the log of the driver's pod"
                                         : "restart the driver's pod",
                               node, node)});
    }
  }
  return lost;
}

bool has_plugin_of(const api::Node& node, const std::string& vendor) {
  return std::ranges::any_of(node.allocatable, [&](const auto& entry) {
    return entry.first.starts_with(vendor + "/") && entry.second > Quantity();
  });
}

std::string_view instance_type_of(const api::Node& node) { return node.meta.label("node.kubernetes.io/instance-type"); }

void check_driver(Examination& exam, const std::string& driver, const std::set<std::string>& served) {
  struct Peers {
    std::size_t all = 0;
    std::size_t served = 0;
  };
  std::map<std::string_view, Peers> by_type;
  for (const auto& [name, node] : exam.fleet.nodes()) {
    ++by_type[instance_type_of(node)].all;
    by_type[instance_type_of(node)].served += served.contains(name) ? 1 : 0;
  }
  const std::string marker = api::vendor_of(driver) + "/gpu.present";
  for (const auto& [name, node] : exam.fleet.nodes()) {
    if (served.contains(name) || !node.ready || has_plugin_of(node, api::vendor_of(driver))) continue;
    const std::string_view type = instance_type_of(node);
    const Peers& peers = by_type.at(type);
    std::string sign;
    if (!type.empty() && peers.served * 2 >= peers.all)
      sign = fmt::format("{} of the {} nodes of type {} have one", peers.served, peers.all, type);
    if (node.meta.label(marker) == "true" && driver.starts_with("gpu."))
      sign = fmt::format("it is labelled {}=true", marker);
    if (sign.empty()) continue;
    exam.report({node_without_pool, "node " + name, name, fmt::format("it has no pool of {}, but {}", driver, sign),
                 std::string(restart_after_a_wait)});
  }
}

}  // namespace

void check_pools(Examination& exam) {
  const std::set<api::PoolKey> lost = check_losses(exam);
  for (const auto& [key, pool] : exam.fleet.pools()) {
    if (!lost.contains(key)) check_pool(exam, pool);
  }
  if (exam.fleet.pools().empty() && !exam.fleet.classes().empty()) {
    exam.report({pool_missing, "the cluster", "",
                 fmt::format("there is no ResourceSlice at all, but there is DeviceClass {}",
                             exam.fleet.classes().begin()->first),
                 "check that the DRA driver's pods run"});
  }
}

void check_nodes_without_pools(Examination& exam) {
  api::Named<std::set<std::string>> nodes_by_driver;
  // A driver that publishes nothing anywhere is known only by the class that bears its name.
  for (const auto& [name, device_class] : exam.fleet.classes()) {
    if (name.starts_with("gpu.")) nodes_by_driver.try_emplace(name);
  }
  for (const auto& [key, pool] : exam.fleet.pools()) {
    nodes_by_driver[key.driver].insert(pool.node);
    for (const fleet::Device& device : pool.devices) nodes_by_driver[key.driver].insert(device.node);
  }
  for (const auto& [driver, served] : nodes_by_driver) {
    if (!served.contains("")) check_driver(exam, driver, served);
  }
}

}  // namespace dray::explain
