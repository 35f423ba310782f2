#include "api/encoding/json.h"
#include "base/encoding.h"
#include "base/flag_reader.h"
#include "base/lookup.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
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

/// Stops dray's own workloads first, since a running controller or agent would put back what the cleanup removes.
Result<> uninstall(const Cluster& cluster, const std::string& ns, const Arguments& arguments) {
  const kube::ListSelector own{.labels = arguments.uninstall_labels + ",app.kubernetes.io/name=dray"};
  for (const char* plural : {"deployments", "daemonsets"}) {
    const std::string path = fmt::format("/apis/apps/v1/namespaces/{}/{}?propagationPolicy=Background{}",
                                         escape_for_url(ns), plural, own.query());
    DRAY_TRY(cluster.client().send({.method = "DELETE", .path = path}));
  }
  const Deadline deadline(arguments.write.timeout);
  for (;;) {
    const auto pods = DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Pod, .ns = ns, .only = own})).objects;
    // A pod on a dead node is never removed, so one that is past its grace period counts as ended.
    const api::Object* alive = find_by(pods, true, [](const api::Object& pod) {
      return api::meta_of(pod).deleting.value_or(Time::max()) > os::now();
    });
    if (!alive) break;
    DRAY_TRY(deadline.wait(fmt::format("pod {} to end", api::meta_of(*alive).ref().text())));
  }
  print_line(fmt::format("stopped dray's workloads in namespace {}", ns));
  return {};
}

/// Deletes every NodeInventory. A controller that is still running will write them again.
Result<> remove_inventories(const Cluster& cluster) {
  const auto path = kube::path_of(cluster.client(), api::Kind::Inventory, {});
  if (failed_with(path, Fault::NotServed)) return {};
  // The server deletes them one by one, so thousands in one request would time out.
  constexpr std::size_t page = 200;
  const kube::Request request{.method = "DELETE", .path = fmt::format("{}?limit={}", DRAY_TRY(path), page)};
  const auto count = [](const api::Field& list) { return list["items"].items().size(); };
  for (std::size_t removed = page; removed == page;) {
    const std::string body = DRAY_TRY(within("cannot remove the NodeInventories", cluster.client().send(request)));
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

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const DryRun dry_run = arguments.write.dry_run;
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, api::Kind::Node));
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
    DRAY_TRY(await_removal(cluster, RemovedBy::CommandLine, Deadline(arguments.write.timeout)));
    DRAY_TRY(remove_inventories(cluster));
    DRAY_TRY(remove_idle_lease(cluster, global.lease));
  }
  for (const api::Write& write : leftovers.writes) {
    const api::ObjectId id = api::target_of(write);
    const std::string what =
        id.kind == api::Kind::Node ? fmt::format("taint {} from {}", api::keys::fence, id.text()) : id.text();
    print_line(action_message(dry_run, "remove", "removed", what));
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
