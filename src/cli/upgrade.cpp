#include "plan/upgrade.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/node.h"
#include "cli/upgrade_status.h"
#include "kube/read.h"

namespace dray::cli {
namespace {

using api::Kind;

constexpr std::array preview_kinds{Kind::DaemonSet, Kind::Revision, Kind::Node,  Kind::Pod,
                                   Kind::Slice,     Kind::Claim,    Kind::Budget};

void print_preview(const plan::UpgradeTarget& target, Time now) {
  const auto nodes = plan::nodes_of(target);
  const auto queue = plan::queue_of(target, nodes);
  say(fmt::format("would upgrade {} of {}, in this order (dry run)", queue.size(), counted(nodes.size(), "node")));
  for (const api::Node* node : queue) {
    const std::string objection = plan::why_off_limits(target, *node);
    say(fmt::format("node/{}{}", node->meta.name, objection.empty() ? "" : ": must wait, since " + objection));
    const plan::NodeDrain drain = plan::drain_for(target, *node, {}, now);
    for (const plan::Holder& holder : drain.bystanders) say("  would still hold the driver: " + holder.text());
    for (const plan::Holder& holder : drain.holders) say("  " + holder.forecast());
    const auto operands = target.paused_by(*node, true);
    if (!operands.empty()) say("  would pause " + join(operands, ", ", &api::ObjectRef::text));
  }
}

/// Validation can only be as good as what there is to compare.
void warn_of_weak_validation(const plan::UpgradeTarget& target) {
  std::vector<std::string> unpaused;
  std::vector<std::string> empty;
  for (const api::Node* node : plan::queue_of(target, plan::nodes_of(target))) {
    const auto is_its = [&](const fleet::Pool* pool) {
      return pool->node == node->meta.name && !pool->current.empty();
    };
    const auto is_offered = [&](const auto& entry) {
      return plan::is_device_resource(target.upgrade.spec.drain, entry.first) && entry.second > Quantity();
    };
    if (std::ranges::any_of(target.fleet.pools_near(node->meta.name), is_its)) {
      if (target.paused_by(*node, true) == target.paused_by(*node, false)) unpaused.push_back(node->meta.name);
    } else if (std::ranges::none_of(node->allocatable, is_offered)) {
      empty.push_back(node->meta.name);
    }
  }
  if (!unpaused.empty()) {
    warn(
        fmt::format("no --plugin-label pauses the DRA plugin on {}; it will go on running, and its old slices will "
                    "pass validation unless --expect tells them apart",
                    join_some(unpaused, ", ", 5)));
  }
  if (!empty.empty())
    warn(fmt::format("no device is offered on {} now, so none will be required afterwards, unless by --expect",
                     join_some(empty, ", ", 5)));
}

/// Refuses what the controller would, and for a dry run says what it would do.
Result<> examine(const Cluster& cluster, const api::Upgrade& upgrade, const Options& options,
                 const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait("Kubernetes to record the DaemonSet's template"))) {
    const Survey known = DRAY_TRY(cluster.glimpse({preview_kinds, true}));
    for (const Kind kind : preview_kinds) DRAY_TRY(known.require(kind));
    const auto target = plan::UpgradeTarget::of(known.fleet, upgrade);
    if (failed_with(target, Fault::Unavailable)) continue;
    if (!target) return std::unexpected(target.error());
    warn_of_weak_validation(*target);
    if (options.dry_run != DryRun::None) print_preview(*target, known.time());
    return {};
  }
}

Result<> start(const Cluster& cluster, const Options& options, const Deadline& deadline) {
  api::Upgrade upgrade{.meta = {.name = options.subject.ref.name}, .spec = options.upgrade};
  plan::sign(upgrade.meta, false, cluster.user(), kube::now());
  DRAY_TRY(examine(cluster, upgrade, options, deadline));
  const Result<> created = cluster.perform(plan::Put{upgrade}, options.dry_run);
  if (failed_with(created, Fault::Conflict)) {
    return fail(Fault::Conflict, "{} exists; choose another name, or: kubectl delete driverupgrade {}",
                title_of(upgrade), upgrade.meta.name);
  }
  DRAY_TRY(created);
  if (options.dry_run != DryRun::None) return {};

  const api::UpgradeStatus status = DRAY_TRY(await_answer(cluster, upgrade.meta.name, deadline)).status;
  const api::Condition* complete = status.condition(api::conditions::complete);
  if (complete && (complete->reason == "Invalid" || complete->reason == "NoNodes")) {
    return fail(Fault::Rejected,
                "{} cannot start: {}\nIt stays recorded; to withdraw it: kubectl delete driverupgrade {}",
                title_of(upgrade), complete->message, upgrade.meta.name);
  }
  say(fmt::format("started {}: {} to upgrade, {} up to date", title_of(upgrade),
                  counted(status.matched - status.up_to_date, "node"), status.up_to_date));
  return options.watch ? follow_upgrade(cluster, upgrade.meta.name, deadline) : Result<>();
}

/// The controller keeps writing the status, so this may take a few tries.
Result<> amend(const Cluster& cluster, const Options& options, const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait("the upgrade to be updated"))) {
    const api::Upgrade before = DRAY_TRY(read_upgrade(cluster, options.subject.ref.name));
    if (before.status.is(api::conditions::complete))
      return fail(Fault::Rejected, "{} is complete; to change the driver again, start another", title_of(before));
    if (before.spec.aborted && options.action != UpgradeAction::Abort)
      return fail(Fault::Rejected, "{} has been aborted; start another", title_of(before));
    api::Upgrade after = before;
    plan::sign(after.meta, true, cluster.user(), kube::now());
    after.spec.aborted = options.action == UpgradeAction::Abort;
    after.spec.paused = options.action == UpgradeAction::Pause;
    if (options.action == UpgradeAction::Resume) ++after.spec.attempt;
    const Result<> result = cluster.perform(plan::Amend{before, after}, options.dry_run);
    if (!failed_with(result, Fault::Conflict)) return result;
  }
}

Result<> steer(const Cluster& cluster, const Options& options, const Deadline& deadline) {
  constexpr std::array<std::string_view, 5> done{"", "", "paused", "resumed", "aborted"};
  const std::string& name = options.subject.ref.name;
  const bool aborts = options.action == UpgradeAction::Abort;
  const api::Upgrade before = DRAY_TRY(read_upgrade(cluster, name));
  DRAY_TRY(amend(cluster, options, deadline));
  for (const api::NodeProgress& node : before.status.nodes) {
    if (aborts && node.step >= api::Step::ReplaceDriver && node.step < api::Step::Uncordon) {
      warn(
          fmt::format("node/{0} returns to service with a driver that has not been validated; to keep it closed: dray "
                      "cordon node/{0}",
                      node.node));
    }
  }
  // A controller that has not heard of an abort yet could cordon one more node.
  if (options.dry_run == DryRun::None && !(aborts && cluster.lacks_controller())) {
    const auto answered = await_answer(cluster, name, deadline);
    if (!aborts) DRAY_TRY(answered);
  }
  if (aborts) DRAY_TRY(restore_nodes(cluster, name, options.dry_run, deadline));
  const auto index = std::to_underlying(options.action);
  say(told(options.dry_run, upgrade_action_names.at(index), done.at(index), options.subject.text()));
  return options.watch && options.dry_run == DryRun::None ? follow_upgrade(cluster, name, deadline) : Result<>();
}

/// Without a name, each that has not ended, in turn.
Result<> follow(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  if (!name.empty()) return follow_upgrade(cluster, name, deadline);
  for (const api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = Kind::Upgrade})).objects) {
    const auto& each = std::get<api::Upgrade>(object);
    if (!each.spec.aborted) DRAY_TRY(follow_upgrade(cluster, each.meta.name, deadline));
  }
  return {};
}

}  // namespace

Result<> upgrade(const Options& options) {
  const bool starts = options.action == UpgradeAction::Start;
  const Cluster cluster = DRAY_TRY(Cluster::connect(options, starts ? Kind::Slice : Kind::Upgrade));
  const Deadline deadline(options.timeout);
  if (starts) return start(cluster, options, deadline);
  if (options.action != UpgradeAction::Status) return steer(cluster, options, deadline);
  return options.watch ? follow(cluster, options.subject.ref.name, deadline)
                       : print_upgrades(cluster, options.subject.ref.name, options.format);
}

}  // namespace dray::cli
