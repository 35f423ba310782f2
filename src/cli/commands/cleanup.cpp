#include "api/encoding/json.h"
#include "base/encoding.h"
#include "base/flag_reader.h"
#include "base/lookup.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/pod_notices.h"
#include "cli/commands.h"
#include "cli/input/flag_values.h"
#include "cli/input/snapshot.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/write_options.h"
#include "kube/read.h"
#include "kube/write.h"
#include "os/clock.h"
#include "plan/node/edits.h"
#include "plan/taint/leftovers.h"
#include "plan/taint/withholding.h"

namespace dray::cli::cleanup_command {
namespace {

struct Arguments {
  WriteOptions write;
  bool is_confirmed = false;
  /// The labels of dray's own workloads; empty to leave those running.
  std::string uninstall_labels;

  void declare(FlagSet& flags) {
    declare_write_options(flags, write);
    flags.toggle("-y,--yes", "Do not ask for confirmation", is_confirmed);
    flags.value("--uninstall", "LABELS",
                "First delete the Deployments and DaemonSets with these labels in the namespace: dray's own",
                into(uninstall_labels, non_empty));
  }
};

Result<> remove_idle_lease(const Cluster& cluster, const api::ObjectRef& ref) {
  if (!cluster.lacks_controller()) return {};
  auto lease = kube::get(cluster.client(), {api::Kind::Lease, ref});
  if (failed_with(lease, Fault::NotFound)) return {};
  const api::Object object = DRAY_TRY(within("cannot remove the controller's lease", std::move(lease)));
  if (!api::meta_of(object).made_by_dray()) return {};
  return kube::perform(cluster.client(), api::Remove{api::Kind::Lease, api::meta_of(object)});
}

/// Deletes dray's Deployments or DaemonSets, and waits until their pods have ended.
Result<> stop_workloads(const Cluster& cluster, const std::string& ns, const Arguments& arguments,
                        std::string_view plural) {
  const kube::ListSelector own{.labels = arguments.uninstall_labels + ",app.kubernetes.io/name=dray"};
  const std::string path = fmt::format("/apis/apps/v1/namespaces/{}/{}?propagationPolicy=Background{}",
                                       escape_for_url(ns), plural, own.query());
  DRAY_TRY(cluster.client().send({.method = "DELETE", .path = path}));
  const Deadline deadline(arguments.write.timeout);
  for (;;) {
    const auto pods = DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Pod, .ns = ns, .only = own})).objects;
    // A pod on a dead node is never removed, so one that is past its grace period counts as ended.
    const api::Object* alive = find_by(pods, true, [&](const api::Object& pod) {
      const api::Meta& meta = api::meta_of(pod);
      return meta.deleting.value_or(Time::max()) > os::now() &&
             (plural == "daemonsets" || !find_by(meta.owners, "DaemonSet", &api::Owner::kind));
    });
    if (!alive) return {};
    DRAY_TRY(deadline.wait(fmt::format("pod {} to end", api::meta_of(*alive).ref().text())));
  }
}

/// Has the agents hand every withheld card back to its device plugin.
Result<> call_off_withholding(const Cluster& cluster, const Deadline& deadline) {
  for (;;) {
    // In a fleet without DeviceTaints, every order is left over.
    Snapshot snapshot = DRAY_TRY(cluster.read(std::array{api::Kind::Node, api::Kind::PluginReport}));
    const std::vector<api::Write> writes = plan::plan_withholding_leftovers(snapshot.fleet);
    if (writes.empty()) return await_hand_back(cluster, snapshot, {}, deadline);
    DRAY_TRY(perform_removals(cluster, writes));
    DRAY_TRY(deadline.wait("the orders to withhold cards to be removed"));
  }
}

/// Stops dray's own workloads first, since a running controller or agent would put back what the cleanup removes. The
/// agents go last, since one that stops while it withholds a card leaves its node without GPUs.
Result<> uninstall(const Cluster& cluster, const std::string& ns, const Arguments& arguments) {
  DRAY_TRY(stop_workloads(cluster, ns, arguments, "deployments"));
  DRAY_TRY(call_off_withholding(cluster, Deadline(arguments.write.timeout)));
  DRAY_TRY(stop_workloads(cluster, ns, arguments, "daemonsets"));
  print_line(fmt::format("stopped dray's workloads in namespace {}", ns));
  return {};
}

/// Deletes every NodeInventory or PluginReport. A controller or an agent that is still running will write them again.
Result<> remove_all(const Cluster& cluster, api::Kind kind) {
  const auto path = kube::path_of(cluster.client(), kind, {});
  if (failed_with(path, Fault::NotServed)) return {};
  // The server deletes them one by one, so thousands in one request would time out.
  constexpr std::size_t page = 200;
  const kube::Request request{.method = "DELETE", .path = fmt::format("{}?limit={}", DRAY_TRY(path), page)};
  const auto count = [](const api::Field& list) { return list["items"].items().size(); };
  for (std::size_t removed = page; removed == page;) {
    const std::string body =
        DRAY_TRY(within(fmt::format("cannot remove the {}", api::info(kind).plural), cluster.client().send(request)));
    removed = DRAY_TRY(api::read_json(body, count));
  }
  return {};
}

/// A deletion for each of dray's own resources that cannot be decoded, and is therefore missing from the fleet.
Result<std::vector<api::Remove>> find_unreadable(const Cluster& cluster) {
  const kube::Filter is_unreadable = [](const api::Object& each) {
    return std::holds_alternative<api::Unreadable>(each);
  };
  std::vector<api::Remove> removals;
  for (const api::Kind kind : {api::Kind::DeviceTaint, api::Kind::Patch, api::Kind::Upgrade}) {
    auto listed = kube::list(cluster.client(), {.kind = kind, .keep = is_unreadable});
    if (failed_with(listed, Fault::NotServed)) continue;
    for (const api::Object& object : DRAY_TRY(std::move(listed)).objects)
      removals.push_back({kind, api::meta_of(object)});
  }
  return removals;
}

Result<> remove_unreadable(const Cluster& cluster, Snapshot& snapshot, const std::vector<api::Remove>& removals,
                           DryRun dry_run) {
  for (const api::Remove& write : removals)
    DRAY_TRY(remove_object(cluster, snapshot, write, api::target_of(write).text() + " (unreadable)", dry_run));
  return {};
}

/// What a write that undoes a leftover removes.
std::string removed_by(const api::Write& write, const fleet::Fleet& fleet) {
  const api::ObjectId id = api::target_of(write);
  if (id.kind == api::Kind::PluginReport) return "the order to withhold cards from " + id.text();
  const auto* set = std::get_if<api::SetNodeTaints>(&write);
  if (!set) return id.text();
  const api::Taint* gone = find_by(fleet.nodes().at(id.ref.name).taints, false,
                                   [&](const api::Taint& taint) { return contains(set->taints, taint); });
  return fmt::format("taint {} from {}", gone->key, id.text());
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const DryRun dry_run = arguments.write.dry_run;
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  if (!arguments.uninstall_labels.empty()) {
    if (!global.ns || !arguments.is_confirmed || arguments.write.is_dry_run())
      return fail(Fault::BadInput, "--uninstall needs --namespace and --yes, and has no dry run");
    DRAY_TRY(uninstall(cluster, *global.ns, arguments));
  }
  Snapshot snapshot = DRAY_TRY(cluster.read(inventory_kinds));
  DRAY_TRY(cluster.refresh(snapshot, api::Kind::Upgrade));
  for (const api::Kind kind : inventory_kinds) DRAY_TRY(snapshot.require(kind));
  std::vector<api::DeviceTaint> taints;
  for (const auto& [name, taint] : snapshot.fleet.taints()) taints.push_back(taint);

  const bool is_dry_run = arguments.write.is_dry_run();
  const auto patches = snapshot.fleet.patches();
  const auto upgrades = snapshot.fleet.upgrades();
  const auto cordons = std::ranges::count_if(
      snapshot.fleet.nodes(), [](const auto& entry) { return !api::cordon_owner(entry.second).empty(); });
  const std::vector<api::Remove> unreadable = DRAY_TRY(find_unreadable(cluster));
  const auto unreadable_of = [&](api::Kind kind) {
    return static_cast<std::size_t>(std::ranges::count(unreadable, kind, &api::Remove::kind));
  };
  const bool has_objects =
      !taints.empty() || !patches.empty() || !upgrades.empty() || cordons > 0 || !unreadable.empty();
  if (!is_dry_run && !arguments.is_confirmed && has_objects &&
      !confirm(fmt::format("Remove all DeviceTaints ({}), ResourceSlicePatches ({}), DriverUpgrades ({}) and dray's "
                           "node cordons ({}), and so return their devices to service?",
                           taints.size() + unreadable_of(api::Kind::DeviceTaint),
                           patches.size() + unreadable_of(api::Kind::Patch),
                           upgrades.size() + unreadable_of(api::Kind::Upgrade), cordons))) {
    return fail(Fault::Cancelled, "nothing was changed");
  }
  DRAY_TRY(remove_unreadable(cluster, snapshot, unreadable, dry_run));
  DRAY_TRY(remove_taints(cluster, snapshot, taints, dry_run));
  for (const auto& [name, patch] : patches)
    DRAY_TRY(remove_object(cluster, snapshot, {api::Kind::Patch, patch.meta}, "ResourceSlicePatch/" + name, dry_run));
  for (const auto& [name, upgrade] : upgrades)
    DRAY_TRY(remove_object(cluster, snapshot, {api::Kind::Upgrade, upgrade.meta}, "DriverUpgrade/" + name, dry_run));
  const std::size_t restored = DRAY_TRY(restore_nodes(cluster, "", dry_run, Deadline(arguments.write.timeout)));
  const plan::Leftovers leftovers = plan::find_leftovers(snapshot.fleet);
  if (!is_dry_run) {
    withdraw_notices(cluster, "");
    const Deadline deadline(arguments.write.timeout);
    Snapshot cleaned = DRAY_TRY(await_removal(cluster, RemovedBy::CommandLine, deadline));
    DRAY_TRY(await_hand_back(cluster, cleaned, {}, deadline));
    DRAY_TRY(remove_all(cluster, api::Kind::Inventory));
    if (!arguments.uninstall_labels.empty()) DRAY_TRY(remove_all(cluster, api::Kind::PluginReport));
    DRAY_TRY(remove_idle_lease(cluster, global.lease));
  }
  for (const api::Write& write : leftovers.writes) {
    print_line(action_message(dry_run, "remove", "removed", removed_by(write, snapshot.fleet)));
  }
  if (!has_objects && leftovers.empty() && restored == 0) print_line("nothing to clean up");
  return {};
}

constexpr std::string_view examples = R"(
  dray cleanup --dry-run
  dray cleanup --yes)";

}  // namespace

const Command definition{.name = "cleanup",
                         .summary = "Remove every DeviceTaint, patch and upgrade, and undo all that dray has changed",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::cleanup_command
