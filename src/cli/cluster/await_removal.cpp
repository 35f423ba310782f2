#include "cli/cluster/await_removal.h"

#include "api/device_taint.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/await_enforced.h"
#include "cli/output/console.h"
#include "plan/taint/leftovers.h"
#include "plan/taint/withholding.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

/// How long a controller gets to remove the leftovers before the command line does.
constexpr Duration head_start = 1s;
constexpr Duration agent_response_time = 20s;

}  // namespace

Result<> perform_removals(const Cluster& cluster, const std::vector<api::Write>& writes) {
  for (const api::Write& write : writes) {
    const Result<> result = cluster.perform(write, DryRun::None);
    // A controller got there first, so the remaining writes are out of date too.
    if (failed_with(result, Fault::Conflict) || failed_with(result, Fault::NotFound)) break;
    DRAY_TRY(result);
  }
  return {};
}

std::string summary_of(const api::DeviceTaint& taint) {
  const std::string_view user = taint.meta.annotation(api::keys::requested_by);
  const std::string start = taint.spec.start_at ? " from " + format_time(*taint.spec.start_at) : "";
  return fmt::format("DeviceTaint/{} ({}{}{}{}{}{})", taint.meta.name, taint.spec.taint.text(), start,
                     user.empty() ? "" : ", by ", user, taint.spec.reason.empty() ? "" : ": ", taint.spec.reason);
}

Result<> remove_object(const Cluster& cluster, Snapshot& snapshot, const api::Remove& write, std::string_view summary,
                       DryRun dry_run) {
  DRAY_TRY(cluster.perform(write, dry_run));
  print_line(action_message(dry_run, "remove", "removed", summary));
  snapshot.fleet.apply({api::target_of(write)});
  return {};
}

Result<> remove_taints(const Cluster& cluster, Snapshot& snapshot, const std::vector<api::DeviceTaint>& taints,
                       DryRun dry_run) {
  for (const api::DeviceTaint& taint : taints) {
    DRAY_TRY(remove_object(cluster, snapshot, {api::Kind::DeviceTaint, taint.meta}, summary_of(taint), dry_run));
    for (const api::HolderStatus& holder : taint.status.pods) {
      // The status may be older than the pod's eviction.
      const api::Pod* pod = find_in(snapshot.fleet.pods(), api::ObjectRef{holder.ns, holder.pod});
      const bool spared = pod && !pod->meta.deleting && holder.hold != api::HoldReason::Exempt &&
                          holder.hold != api::HoldReason::Arriving;
      if (pod && pod->meta.deleting) print_line(holder.text() + " is terminating already");
      if (spared)
        print_line(fmt::format("{} {} on {}", holder.text(), dry_run == DryRun::None ? "stays" : "would stay",
                               holder.device.short_text()));
    }
  }
  return {};
}

Result<> await_hand_back(const Cluster& cluster, Snapshot& snapshot, const std::set<std::string>& only_on,
                         const Deadline& deadline) {
  const auto has_stopped = [&](const std::string& name) {
    const api::Node* node = find_in(snapshot.fleet.nodes(), name);
    return snapshot.fleet.plugin_report_of(name)->status.stopped_at || !node || !node->ready;
  };
  for (const Deadline since_order(std::nullopt);;) {
    std::vector<std::string> nodes = plan::nodes_yet_to_hand_back(snapshot.fleet);
    if (!only_on.empty()) std::erase_if(nodes, [&](const std::string& node) { return !only_on.contains(node); });
    if (nodes.empty()) return {};
    if (since_order.elapsed() > agent_response_time || std::ranges::all_of(nodes, has_stopped)) {
      warn(
          fmt::format("no agent answers on {}, so the node may offer no GPU until its agent is back, or its device "
                      "plugin is restarted",
                      join_some(std::move(nodes), ", ", 3)));
      return {};
    }
    DRAY_TRY(deadline.wait(fmt::format("the agent on {} to hand the card back", nodes.front())));
    DRAY_TRY(cluster.refresh(snapshot, api::Kind::PluginReport));
  }
}

Result<Snapshot> await_removal(const Cluster& cluster, RemovedBy removed_by, const Deadline& deadline) {
  const Deadline since_removal(std::nullopt);
  for (;;) {
    Snapshot snapshot = DRAY_TRY(cluster.read(inventory_kinds));
    // List these again last, or the rule or overlay of a taint or patch that was created just now would look abandoned.
    for (const api::Kind kind : {api::Kind::DeviceTaint, api::Kind::Patch}) DRAY_TRY(cluster.refresh(snapshot, kind));
    const plan::Leftovers leftovers = plan::find_leftovers(snapshot.fleet);
    if (leftovers.empty()) return snapshot;

    if (removed_by == RemovedBy::CommandLine || (since_removal.elapsed() > head_start && cluster.lacks_controller())) {
      DRAY_TRY(perform_removals(cluster, leftovers.writes));
      if (leftovers.writes.empty() && since_removal.elapsed() > 4 * head_start) {
        return fail(Fault::Unavailable,
                    "it is still in force: other DeviceTaints or patches share the overlay of pool {}, which only a "
                    "controller can rewrite; {}",
                    leftovers.shared_overlays.front().text(), how_to_start_controller);
      }
    }
    DRAY_TRY(deadline.wait(leftovers.writes.empty()
                               ? "the controller to rewrite an overlay; check its log"
                               : "the controller to " + api::describe(leftovers.writes.front()) + "; check its log"));
  }
}

}  // namespace dray::cli
