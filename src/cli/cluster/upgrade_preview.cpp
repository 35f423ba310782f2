#include "cli/cluster/upgrade_preview.h"

#include <algorithm>

#include "base/text.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "fleet/drivers.h"
#include "plan/recovery/driver_taints.h"
#include "plan/taint/coverage.h"
#include "plan/upgrade/upgrade.h"

namespace dray::cli {
namespace {

using api::Kind;

constexpr std::array required_kinds{Kind::DaemonSet, Kind::Revision, Kind::Node,  Kind::Pod,
                                    Kind::Slice,     Kind::Claim,    Kind::Budget};
/// The preview can do without the kinds added here, but then says less.
constexpr auto preview_kinds = with_kinds(required_kinds, Kind::Inventory, Kind::Job, Kind::VolumeClaim,
                                          Kind::DeviceTaint, Kind::DeviceClass, Kind::Upgrade);

void print_plugin_preview(const plan::UpgradeTarget& target, const api::Node& node) {
  for (const api::Pod* pod : target.standalone_plugins_on(node))
    print_line("  would restart pod " + pod->meta.ref().text());
  for (const fleet::Pool* pool : target.pools_of_known_plugins(node)) {
    for (const api::DriverTaint& taint : plan::driver_taints_in(*pool)) {
      print_line(fmt::format("  would keep the driver's taint {} on {} as a DeviceTaint", taint.key,
                             taint.card.empty() ? taint.device : taint.card));
    }
  }
}

std::string gang_names_of(const plan::Batch& batch) {
  return join(batch.gangs, ", ", [](const fleet::Gang& gang) { return fmt::format("{} in {}", gang.text(), gang.ns); });
}

/// How many nodes the upgrade's own limits let it work on at a time.
std::size_t most_nodes_at_once(const plan::UpgradeTarget& target) {
  const api::UpgradeSpec& spec = target.upgrade.spec;
  const std::size_t unavailable = spec.max_unavailable.of(plan::nodes_of(target).size());
  return spec.max_parallel == 0 ? unavailable : std::min(spec.max_parallel, unavailable);
}

api::Named<api::CardCounts> cards_of(const plan::UpgradeTarget& target, std::span<const api::Node* const> nodes) {
  api::Named<api::CardCounts> cards;
  for (const api::Node* node : nodes)
    cards[node->meta.name] = plan::cards_on(target.fleet, node->meta.name, target.upgrade.spec.drain);
  return cards;
}

/// Warns where the limits allow fewer nodes at a time than --max-parallel asks for, or than a gang spans.
void warn_of_narrow_limits(const plan::UpgradeTarget& target, const plan::UnavailableCards& unavailable) {
  const api::UpgradeSpec& spec = target.upgrade.spec;
  const std::size_t at_once = most_nodes_at_once(target);
  const auto violation_by = [&](std::span<const api::Node* const> nodes) {
    return spec.override_limit ? "" : unavailable.violation_by(target.fleet, cards_of(target, nodes));
  };
  const auto queue = plan::queue_of(target, plan::nodes_of(target));
  if (std::min(spec.max_parallel, queue.size()) > at_once) {
    warn(fmt::format("--max-parallel is {}, but --max-unavailable allows only {} at a time", spec.max_parallel,
                     counted(at_once, "node")));
  }
  if (const std::string violation = violation_by(std::span(queue).first(std::min(at_once, queue.size())));
      at_once > 1 && !violation.empty()) {
    warn(fmt::format("the safety limit may allow fewer than {} nodes at a time: {} (see --override-limit)", at_once,
                     violation));
  }
  for (const plan::Batch& batch : plan::batches_of(target, queue)) {
    const std::size_t size = batch.nodes.size();
    std::string flags = size > at_once ? fmt::format(" --max-parallel {0} --max-unavailable {0}", size) : "";
    if (!violation_by(batch.nodes).empty()) flags += " --override-limit";
    if (size == 1 || flags.empty()) continue;
    warn(
        fmt::format("the {} nodes of {} cannot go together, so its pods may be evicted more than once; to take them "
                    "together, use:{}",
                    size, gang_names_of(batch), flags));
  }
}

void print_upgrade_preview(const plan::UpgradeTarget& target, Time now) {
  const auto nodes = plan::nodes_of(target);
  const auto queue = plan::queue_of(target, nodes);
  print_line(fmt::format("would upgrade {} of {}{} (dry run)", queue.size(), counted(nodes.size(), "node"),
                         queue.empty() ? ": none runs an outdated driver" : ", in this order"));
  if (!target.schedule.is_open(now)) print_line("it would start at " + target.schedule.next_open_text(now));
  for (const plan::Batch& batch : plan::batches_of(target, nodes)) {
    if (batch.nodes.size() == 1) continue;
    print_line(fmt::format("as far as the limits allow, {} would go together, for {}",
                           join(batch.nodes, ", ", [](const api::Node* node) { return node->meta.name; }),
                           gang_names_of(batch)));
  }
  std::set<const api::Pod*> evicted;
  for (const api::Node* node : queue) {
    const std::string reason = plan::why_off_limits(target, *node);
    print_line(fmt::format("node/{}{}", node->meta.name, reason.empty() ? "" : ": must wait, since " + reason));
    const plan::Drain drain = plan::drain_for(target, *node, {}, now, evicted);
    evicted.merge(plan::pods_to_evict(target.fleet, drain));
    for (const plan::Holder& holder : drain.bystanders) print_line("  would still hold the driver: " + holder.line());
    for (const plan::Holder& holder : drain.holders) {
      // The pods that are pending now say nothing of who will be on its way when the node's turn comes.
      if (holder.hold != api::HoldReason::Arriving) print_line("  " + holder.forecast());
    }
    const auto operands = target.paused_by(*node, true);
    if (!operands.empty()) print_line("  would pause " + join(operands, ", ", &api::ObjectRef::text));
    print_plugin_preview(target, *node);
  }
}

/// Warns of the nodes on which validation would pass whatever the new driver does: those whose DRA plugin keeps running
/// with its old slices, and those that offer no device now.
void warn_of_weak_validation(const plan::UpgradeTarget& target) {
  std::vector<std::string> with_running_plugin;
  std::vector<std::string> without_devices;
  for (const api::Node* node : plan::queue_of(target, plan::nodes_of(target))) {
    const auto is_published_by_node = [&](const fleet::Pool* pool) {
      return pool->node == node->meta.name && !pool->current.empty();
    };
    const auto is_offered = [&](const auto& entry) {
      return fleet::is_drained_resource(target.upgrade.spec.drain, entry.first) && entry.second > Quantity();
    };
    if (std::ranges::any_of(target.fleet.pools_near(node->meta.name), is_published_by_node)) {
      if (target.paused_by(*node, true) == target.paused_by(*node, false) &&
          target.standalone_plugins_on(*node).empty())
        with_running_plugin.push_back(node->meta.name);
    } else if (std::ranges::none_of(node->allocatable, is_offered)) {
      without_devices.push_back(node->meta.name);
    }
  }
  if (!with_running_plugin.empty()) {
    warn(
        fmt::format("no --plugin-label pauses the DRA plugin on {}, and dray does not know its pods; it will go on "
                    "running, and its old slices will pass validation unless --expect tells them apart",
                    join_some(with_running_plugin, ", ", 5)));
  }
  if (!without_devices.empty())
    warn(fmt::format("no device is offered on {} now, so none will be required afterwards, unless by --expect",
                     join_some(without_devices, ", ", 5)));
}

/// Names all the consent flags that the upgrade will need, so that the user does not learn of them one node at a time.
void warn_of_lacking_consent(const plan::UpgradeTarget& target, Time now) {
  std::vector<plan::Holder> holders;
  std::set<const api::Pod*> evicted;
  for (const api::Node* node : plan::queue_of(target, plan::nodes_of(target))) {
    const plan::Drain drain = plan::drain_for(target, *node, {}, now, evicted);
    std::ranges::copy_if(drain.holders, std::back_inserter(holders),
                         [](const plan::Holder& each) { return each.lacking != api::Consent{}; });
    for (const api::Pod* pod : plan::pods_to_evict(target.fleet, drain)) {
      if (fleet::job_of(*pod)) evicted.insert(pod);
    }
  }
  if (holders.empty()) return;
  warn(fmt::format("the upgrade will wait for {}, such as {}, unless it is started with: {}",
                   counted(holders.size(), "pod"), holders.front().text(), plan::flags_lacking(holders)));
}

/// Cards that are already out of service, such as one bad GPU in a small fleet, may leave no room under the limit for
/// any other node.
void warn_if_upgrade_over_limit(const plan::UpgradeTarget& target, const plan::UnavailableCards& unavailable) {
  if (target.upgrade.spec.override_limit) return;
  for (const api::Node* node : plan::queue_of(target, plan::nodes_of(target))) {
    const std::string violation = unavailable.violation_by(target.fleet, cards_of(target, {&node, 1}));
    if (violation.empty()) continue;
    return warn(fmt::format("the safety limit would hold back node/{} and any like it: {} (see --override-limit)",
                            node->meta.name, violation));
  }
}

/// An --expect that fails today only gets a warning, since a misspelt attribute looks the same as one that only the new
/// driver publishes.
void warn_of_failing_expectation(const plan::UpgradeTarget& target) {
  if (!target.expectation) return;
  for (const api::Node* node : plan::queue_of(target, plan::nodes_of(target))) {
    for (const fleet::Device* device : target.devices_on(*node)) {
      const Result<bool> met = target.expectation->test(device->key.pool.driver, *device->published);
      if (met) continue;
      return warn(
          fmt::format("--expect fails on {} now: {}. Unless the new driver changes that, the upgrade halts at "
                      "node/{}",
                      device->key.text(), met.error().message, node->meta.name));
    }
  }
}

}  // namespace

Result<> preview_upgrade(const Cluster& cluster, const api::Upgrade& upgrade, const WriteOptions& write,
                         const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait("Kubernetes to record the DaemonSet's template"))) {
    const Snapshot snapshot = DRAY_TRY(cluster.read_permitted({.kinds = preview_kinds, .all_pods = true}));
    for (const Kind kind : required_kinds) DRAY_TRY(snapshot.require(kind));
    warn_if_partial(snapshot.provenance);
    const auto target = plan::UpgradeTarget::of(snapshot.fleet, upgrade);
    if (failed_with(target, Fault::Unavailable)) continue;
    if (!target) return std::unexpected(target.error());
    warn_of_weak_validation(*target);
    warn_of_failing_expectation(*target);
    warn_of_lacking_consent(*target, snapshot.time());
    const auto unavailable = plan::Coverage::of(snapshot.fleet, cluster.limit(), snapshot.time()).unavailable_cards();
    warn_if_upgrade_over_limit(*target, unavailable);
    warn_of_narrow_limits(*target, unavailable);
    if (write.is_dry_run() && !write.prints_manifest()) print_upgrade_preview(*target, snapshot.time());
    return {};
  }
}

}  // namespace dray::cli
