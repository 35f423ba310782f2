#include "base/flag_reader.h"
#include "base/lookup.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/pod_notices.h"
#include "cli/cluster/repair_undo.h"
#include "cli/cluster/uninstall.h"
#include "cli/commands.h"
#include "cli/input/flag_values.h"
#include "cli/input/snapshot.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/write_options.h"
#include "kube/read.h"
#include "kube/write.h"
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

  [[nodiscard]] bool uninstalls() const { return !uninstall_labels.empty(); }
};

Result<> remove_idle_lease(const Cluster& cluster, const api::ObjectRef& ref) {
  if (!cluster.lacks_controller()) return {};
  auto lease = kube::get(cluster.client(), {api::Kind::Lease, ref});
  if (failed_with(lease, Fault::NotFound)) return {};
  const api::Object object = DRAY_TRY(within("cannot remove the controller's lease", std::move(lease)));
  if (!api::meta_of(object).made_by_dray()) return {};
  return kube::perform(cluster.client(), api::Remove{api::Kind::Lease, api::meta_of(object)});
}

/// A deletion for each of dray's own resources that cannot be decoded, and is therefore missing from the fleet.
Result<std::vector<api::Remove>> find_unreadable(const Cluster& cluster) {
  const kube::Filter is_unreadable = [](const api::Object& each) {
    return std::holds_alternative<api::Unreadable>(each);
  };
  std::vector<api::Remove> removals;
  for (const api::Kind kind : {api::Kind::DeviceTaint, api::Kind::Patch, api::Kind::Upgrade, api::Kind::Repair}) {
    auto listed = kube::list(cluster.client(), {.kind = kind, .keep = is_unreadable});
    if (failed_with(listed, Fault::NotServed) || (kind == api::Kind::Repair && failed_with(listed, Fault::Forbidden)))
      continue;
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

/// The question to ask before the cleanup; empty if there is nothing of the user's to remove.
std::string question_about(const fleet::Fleet& fleet, const std::vector<api::Remove>& unreadable) {
  const auto count = [&](const auto& objects, api::Kind kind) {
    return objects.size() + static_cast<std::size_t>(std::ranges::count(unreadable, kind, &api::Remove::kind));
  };
  const std::array counts{count(fleet.taints(), api::Kind::DeviceTaint), count(fleet.patches(), api::Kind::Patch),
                          count(fleet.upgrades(), api::Kind::Upgrade), count(fleet.repairs(), api::Kind::Repair),
                          static_cast<std::size_t>(std::ranges::count_if(fleet.nodes(), [](const auto& entry) {
                            return !api::cordon_owner(entry.second).empty();
                          }))};
  if (counts == decltype(counts){}) return "";
  return fmt::format(
      "Remove all DeviceTaints ({}), ResourceSlicePatches ({}), DriverUpgrades ({}), DeviceRepairs ({}) and dray's "
      "node "
      "cordons ({}), and so return their devices to service?",
      counts[0], counts[1], counts[2], counts[3], counts[4]);
}

Result<Snapshot> read_for_cleanup(const Cluster& cluster) {
  Snapshot snapshot = DRAY_TRY(cluster.read(with_kinds(inventory_kinds, api::Kind::Repair, api::Kind::HealthReport)));
  DRAY_TRY(cluster.refresh(snapshot, api::Kind::Upgrade));
  for (const api::Kind kind : inventory_kinds) DRAY_TRY(snapshot.require(kind));
  // A role from before repairs existed may not list them.
  if (snapshot.fleet.is_forbidden(api::Kind::Repair)) warn("DeviceRepairs stay, since listing them is forbidden");
  return snapshot;
}

/// Removes the DeviceTaints, patches and upgrades. The taints of `kept` stay.
Result<> remove_resources(const Cluster& cluster, Snapshot& snapshot, std::span<const api::DeviceTaint> kept,
                          DryRun dry_run) {
  std::vector<api::DeviceTaint> taints;
  for (const auto& [name, taint] : snapshot.fleet.taints()) {
    if (!find_by(kept, name, [](const api::DeviceTaint& each) { return each.meta.name; })) taints.push_back(taint);
  }
  DRAY_TRY(remove_taints(cluster, snapshot, taints, dry_run));
  for (const auto& [name, patch] : api::Named<api::Patch>(snapshot.fleet.patches()))
    DRAY_TRY(remove_object(cluster, snapshot, {api::Kind::Patch, patch.meta}, "ResourceSlicePatch/" + name, dry_run));
  for (const auto& [name, upgrade] : api::Named<api::Upgrade>(snapshot.fleet.upgrades()))
    DRAY_TRY(remove_object(cluster, snapshot, {api::Kind::Upgrade, upgrade.meta}, "DriverUpgrade/" + name, dry_run));
  std::ranges::for_each(kept, note_card_stays_closed);
  return {};
}

Result<> await_cleanup(const Cluster& cluster, const Arguments& arguments, const GlobalFlags& global) {
  withdraw_notices(cluster, "");
  const Deadline deadline(arguments.write.timeout);
  Snapshot cleaned = DRAY_TRY(await_removal(cluster, RemovedBy::CommandLine, deadline));
  DRAY_TRY(await_hand_back(cluster, cleaned, {}, deadline));
  DRAY_TRY(remove_all(cluster, api::Kind::Inventory));
  if (arguments.uninstalls()) DRAY_TRY(remove_health_records(cluster, cleaned));
  return remove_idle_lease(cluster, global.lease);
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const DryRun dry_run = arguments.write.dry_run;
  const bool is_dry_run = arguments.write.is_dry_run();
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  if (arguments.uninstalls()) {
    if (!global.ns || !arguments.is_confirmed || is_dry_run)
      return fail(Fault::BadInput, "--uninstall needs --namespace and --yes, and has no dry run");
    DRAY_TRY(stop_dray(cluster, *global.ns, arguments.uninstall_labels, arguments.write.timeout));
  }
  Snapshot snapshot = DRAY_TRY(read_for_cleanup(cluster));
  const std::vector<api::Remove> unreadable = DRAY_TRY(find_unreadable(cluster));
  const std::string question = question_about(snapshot.fleet, unreadable);
  if (!is_dry_run && !arguments.is_confirmed && !question.empty() && !confirm(question))
    return fail(Fault::Cancelled, "nothing was changed");

  DRAY_TRY(remove_unreadable(cluster, snapshot, unreadable, dry_run));
  const std::vector<api::DeviceTaint> of_bad_cards = DRAY_TRY(remove_repairs(cluster, snapshot, dry_run));
  DRAY_TRY(remove_resources(cluster, snapshot,
                            std::span(of_bad_cards).first(arguments.uninstalls() ? 0 : of_bad_cards.size()), dry_run));
  const Deadline deadline(arguments.write.timeout);
  const std::size_t restored = DRAY_TRY(restore_nodes(cluster, std::nullopt, dry_run, deadline));
  if (arguments.uninstalls()) DRAY_TRY(cordon_nodes_of_bad_cards(cluster, of_bad_cards, deadline));
  const plan::Leftovers leftovers = plan::find_leftovers(snapshot.fleet);
  if (!is_dry_run) DRAY_TRY(await_cleanup(cluster, arguments, global));
  for (const api::Write& write : leftovers.writes) {
    print_line(action_message(dry_run, "remove", "removed", removed_by(write, snapshot.fleet)));
  }
  if (question.empty() && leftovers.empty() && restored == 0) print_line("nothing to clean up");
  return {};
}

constexpr std::string_view examples = R"(
  dray cleanup --dry-run
  dray cleanup --yes)";

}  // namespace

const Command definition{
    .name = "cleanup",
    .summary = "Remove every DeviceTaint, patch, upgrade and repair, and undo all that dray has changed",
    .examples = examples,
    .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::cleanup_command
