#include "cli/cluster/repair_undo.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/repair_status.h"
#include "cli/output/console.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/card_target.h"
#include "plan/taint/edit.h"

namespace dray::cli {
namespace {

Result<> record_abort(const Cluster& cluster, const std::string& name, DryRun dry_run, const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait_after_conflict("the repair to be updated"))) {
    const api::Repair before = DRAY_TRY(find_repairs(cluster, name)).front();
    if (before.status.outcome && !before.spec.aborted)
      return fail(Fault::Rejected, "DeviceRepair/{} has ended already. {}", name, progress_of(before));
    api::Repair after = before;
    after.spec.aborted = true;
    plan::record_requester(after.meta, true, cluster.user(), os::now());
    const Result<> result = cluster.perform(api::MergePatch{before, after}, dry_run);
    if (!failed_with(result, Fault::Conflict)) return result;
  }
}

/// Does for a taint whose repair is not in the snapshot what a controller would. Returns the taint if it stays.
Result<std::optional<api::DeviceTaint>> settle_taint(const Cluster& cluster, const Snapshot& snapshot,
                                                     const api::DeviceTaint& taint, DryRun dry_run) {
  const std::optional<api::Write> write = plan::plan_taint_after_repair(snapshot.fleet, taint);
  if (!write) return taint;
  const Result<> done = cluster.perform(*write, dry_run);
  // A conflict means that a controller is seeing to it.
  if (!failed_with(done, Fault::Conflict)) DRAY_TRY(done);
  return std::holds_alternative<api::Remove>(*write) ? std::nullopt : std::optional(taint);
}

}  // namespace

void note_card_stays_closed(const api::DeviceTaint& taint) {
  const api::DeviceSelector& selector = taint.spec.selector;
  const std::string card = join(selector.ids, " ", [&](const std::string& id) {
    return plan::card_target_of({.card = id, .node = selector.node});
  });
  const std::string command = taint.spec.taint.key == api::keys::repair
                                  ? "dray uncordon " + card
                                  : fmt::format("dray taint {} {}-", card, taint.spec.taint.key);
  print_line(fmt::format("{} stays closed, since it is not known to be sound; if it is: {}", card, command));
}

Result<> abort_repair(const Cluster& cluster, const api::Repair& repair, DryRun dry_run, const Deadline& deadline) {
  const std::string& name = repair.meta.name;
  DRAY_TRY(record_abort(cluster, name, dry_run, deadline));
  // Until a controller has seen the abort, it could cordon the node once more.
  if (dry_run == DryRun::None && !cluster.lacks_controller())
    std::ignore = await_repair_status(cluster, name, deadline);
  DRAY_TRY(restore_nodes(cluster, api::ObjectId{api::Kind::Repair, repair.meta.ref()}, dry_run, deadline));
  print_line(action_message(dry_run, "abort", "aborted", "DeviceRepair/" + name));
  if (repair.status.step == api::Step::Reset || repair.status.step == api::Step::Reboot)
    warn("a reset or a reboot that the agent has begun runs to its end");

  const Snapshot snapshot =
      DRAY_TRY(cluster.read_permitted({std::array{api::Kind::DeviceTaint, api::Kind::HealthReport}}));
  const api::DeviceTaint* taint = plan::stored_taint_of(snapshot.fleet, repair.spec);
  if (!taint || (plan::repair_using(*taint) != name && !plan::is_left_by_repair(*taint))) return {};
  if (const auto kept = DRAY_TRY(settle_taint(cluster, snapshot, *taint, dry_run))) {
    note_card_stays_closed(*kept);
  } else if (dry_run == DryRun::None) {
    DRAY_TRY(await_removal(cluster, RemovedBy::Controller, deadline));
  }
  return {};
}

Result<std::vector<api::DeviceTaint>> remove_repairs(const Cluster& cluster, Snapshot& snapshot, DryRun dry_run) {
  // Until a repair has begun, only the agent's taint closes its card.
  std::set<std::string> waiting_cards;
  for (const auto& [name, repair] : snapshot.fleet.repairs()) {
    if (!repair.status.outcome && !plan::stored_taint_of(snapshot.fleet, repair.spec))
      waiting_cards.insert(plan::selector_of_card(repair.spec).text());
  }
  for (const auto& [name, repair] : api::Named<api::Repair>(snapshot.fleet.repairs()))
    DRAY_TRY(remove_object(cluster, snapshot, {api::Kind::Repair, repair.meta}, "DeviceRepair/" + name, dry_run));
  std::vector<api::DeviceTaint> kept;
  for (const auto& [name, taint] : snapshot.fleet.taints()) {
    if (taint.spec.taint.key == api::keys::unhealthy && waiting_cards.contains(taint.spec.selector.text()))
      kept.push_back(taint);
    if (taint.spec.taint.key != api::keys::repair) continue;
    if (auto stays = DRAY_TRY(settle_taint(cluster, snapshot, taint, dry_run))) kept.push_back(*std::move(stays));
  }
  return kept;
}

Result<> cordon_nodes_of_bad_cards(const Cluster& cluster, const std::vector<api::DeviceTaint>& taints,
                                   const Deadline& deadline) {
  for (const api::DeviceTaint& taint : taints) {
    const std::string& name = taint.spec.selector.node;
    if (name.empty()) continue;
    const auto cordoned = edit_node(cluster, name, DryRun::None, deadline, [](api::Node& node) -> Result<> {
      node.unschedulable = true;
      return {};
    });
    if (failed_with(cordoned, Fault::NotFound)) continue;
    DRAY_TRY(cordoned);
    print_line(fmt::format("cordoned node/{0}, since its card {1} is not repaired; to undo that: kubectl uncordon {0}",
                           name, join(taint.spec.selector.ids, " ")));
  }
  return {};
}

}  // namespace dray::cli
