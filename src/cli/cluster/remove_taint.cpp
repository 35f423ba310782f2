#include "cli/cluster/remove_taint.h"

#include <algorithm>

#include "base/lookup.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_text.h"
#include "cli/output/taint_notes.h"
#include "fleet/select.h"
#include "plan/repair/card_taint.h"

namespace dray::cli {
namespace {

/// Names the taints, whoever set them, that still keep pods off these devices. Returns whether there are any.
bool report_remaining_taints(const Snapshot& snapshot, const fleet::Resolution& target, bool is_dry_run) {
  std::map<std::string, std::vector<fleet::Device>> devices_by_taint;
  for (const api::DeviceSelector& selector : target.selectors) {
    for (const fleet::Device& device : fleet::devices_in(fleet::select(selector, snapshot.fleet))) {
      for (const fleet::AppliedTaint& applied : snapshot.view_of(device).taints) {
        const bool is_rule = applied.source.kind == api::Kind::Rule;
        const bool would_be_removed =
            is_dry_run && is_rule && !snapshot.fleet.rules().at(applied.source.ref.name).made_for().empty();
        if (applied.taint.effect == api::Effect::None || would_be_removed) continue;
        const std::string taint = applied.request ? summary_of(*applied.request)
                                                  : fmt::format("{} ({})", applied.source.text(), applied.taint.text());
        devices_by_taint[taint].push_back(device);
      }
    }
  }
  for (const auto& [taint, devices] : devices_by_taint)
    print_line(fmt::format("{} still tainted by {}", name_of(devices), taint));
  return !devices_by_taint.empty();
}

/// A taint with this key that covers more than the target cannot be lifted from the target alone.
Result<> check_no_wider_taint(const Snapshot& snapshot, const fleet::Resolution& target,
                              const plan::TaintRemoval& removal) {
  for (const fleet::Device& device : target.devices) {
    if (!snapshot.fleet.pools().contains(device.key.pool)) continue;
    for (const fleet::AppliedTaint& applied : snapshot.view_of(device).taints) {
      if (!applied.request || !removal.matches(applied.taint)) continue;
      return fail(Fault::Rejected,
                  "nothing was removed: {} covers more than the target ({}); to lift all of it, run: kubectl delete "
                  "devicetaint {}",
                  applied.source.text(), applied.request->spec.selector.text(), applied.source.ref.name);
    }
  }
  return {};
}

std::set<std::string> plugin_nodes_in(const fleet::Resolution& target) {
  std::set<std::string> nodes;
  for (const fleet::Device& device : target.devices) {
    if (device.key.pool.is_device_plugin()) nodes.insert(device.node);
  }
  return nodes;
}

void warn_of_missing_agents(const fleet::Fleet& fleet, const std::set<std::string>& nodes) {
  for (const std::string& node : nodes) {
    if (fleet.plugin_report_of(node)) continue;
    warn(
        fmt::format("no agent reports on node {}; if one left a card withheld there, restart the device plugin", node));
  }
}

bool names_a_node(const std::string& target) { return fleet::node_named(target).has_value(); }

/// The plans are called off only if nothing is in force or the command says so: returning a card on Wednesday must not
/// cancel Saturday's maintenance.
std::vector<api::DeviceTaint> chosen_taints(const Snapshot& snapshot, fleet::Resolution target,
                                            const RemoveTaint& command) {
  if (command.query.node_labels && command.query.targets.empty())
    target.selectors.push_back(plan::selector_of_labels(command.query));
  std::vector<api::DeviceTaint> taints = plan::taints_to_remove(snapshot.fleet, target, command.removal);
  // Only a person who names the card says that it is sound.
  if (command.is_uncordon && std::ranges::none_of(command.query.targets, names_a_node) &&
      !command.query.targets.empty()) {
    std::ranges::copy_if(plan::taints_to_remove(snapshot.fleet, target, {std::string(api::keys::repair)}),
                         std::back_inserter(taints), plan::is_left_by_repair);
  }
  const auto is_planned = [&](const api::DeviceTaint& taint) { return taint.spec.is_planned(snapshot.time()); };
  const auto is_in_force = [&](const api::DeviceTaint& taint) { return taint.spec.applies_at(snapshot.time()); };
  if (command.only_plans) {
    std::erase_if(taints, std::not_fn(is_planned));
  } else if (std::ranges::any_of(taints, is_in_force)) {
    for (const api::DeviceTaint& taint : taints) {
      if (is_planned(taint))
        warn(summary_of(taint) + " stays; to call it off, run: kubectl delete devicetaint " + taint.meta.name);
    }
    std::erase_if(taints, is_planned);
  }
  return taints;
}

}  // namespace

Result<> remove_taint(const GlobalFlags& global, const RemoveTaint& command) {
  const plan::TaintRemoval& removal = command.removal;
  DRAY_TRY(fleet::check(command.query));
  const Deadline deadline(command.write.timeout);
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  DRAY_TRY(cluster.client().version_of(api::Kind::DeviceTaint));
  Snapshot snapshot = DRAY_TRY(cluster.read());
  const fleet::Resolution target = DRAY_TRY(resolve_for_tainting(snapshot, command.query));
  const auto removed = chosen_taints(snapshot, target, command);
  if (removed.empty() && target.devices.empty()) {
    return fail(
        Fault::NotFound, "{} (see: dray get)",
        command.query.targets.empty() ? "no device passes the filters" : "no device or DeviceTaint matches the target");
  }
  warn_if_partial(snapshot.provenance);
  std::ranges::for_each(removed, warn_if_managed_elsewhere);
  DRAY_TRY(remove_taints(cluster, snapshot, removed, command.write.dry_run));
  if (command.only_plans) {
    if (removed.empty()) print_line("nothing is planned for " + name_of(target.devices));
    return {};
  }

  const bool is_dry_run = command.write.is_dry_run();
  if (!is_dry_run) snapshot = DRAY_TRY(await_removal(cluster, RemovedBy::Controller, deadline));
  const std::set<std::string> plugin_nodes = plugin_nodes_in(target);
  warn_of_missing_agents(snapshot.fleet, plugin_nodes);
  if (!is_dry_run && !plugin_nodes.empty()) DRAY_TRY(await_hand_back(cluster, snapshot, plugin_nodes, deadline));
  const bool still_tainted = report_remaining_taints(snapshot, target, is_dry_run);
  for (const fleet::Device& device : target.devices) {
    const api::Node* node = find_in(snapshot.fleet.nodes(), device.node);
    if (node && node->unschedulable)
      warn(fmt::format("node/{} is cordoned itself, so its devices get no new pods", device.node));
  }
  const std::string devices = target.devices.empty() ? target.selectors.front().text() : name_of(target.devices);
  if (removed.empty()) {
    DRAY_TRY(check_no_wider_taint(snapshot, target, removal));
    print_line(command.is_uncordon && !still_tainted
                   ? devices + " already uncordoned"
                   : fmt::format("nothing to remove: no DeviceTaint with key {} covers just {}", removal.key, devices));
  } else if (!is_dry_run && !still_tainted) {
    print_line(fmt::format("{} {}", devices, command.is_uncordon ? "uncordoned" : "untainted"));
  }
  return {};
}

}  // namespace dray::cli
