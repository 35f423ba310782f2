#include "cli/cluster/add_taint.h"

#include <algorithm>

#include "api/device_taint.h"
#include "base/text.h"
#include "cli/cluster/await_drained.h"
#include "cli/cluster/await_enforced.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/taint_preview.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_plugin_notes.h"
#include "cli/output/device_text.h"
#include "cli/output/drain_notes.h"
#include "cli/output/manifest.h"
#include "cli/output/taint_notes.h"
#include "fleet/device_plugins.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

using TaintEdits = std::vector<plan::TaintEdit>;

TaintEdits plan_taint_edits(const Snapshot& snapshot, const fleet::Resolution& target,
                            const plan::TaintRequest& request) {
  TaintEdits edits;
  for (const api::DeviceSelector& selector : target.selectors) {
    edits.push_back(plan::plan_taint_edit(snapshot.fleet, selector, request, os::now()));
  }
  return edits;
}

/// As with kubectl, a drain that would meet a pod it may not evict cordons, evicts nothing, and fails.
Result<> check_evictable(const Snapshot& snapshot, const TaintEdits& edits) {
  std::vector<plan::Holder> holders = holders_of(snapshot, edits);
  for (plan::Holder& holder : holders) {
    // The controller does the evicting, and may well be allowed to read what this user may not.
    if (holder.cost.outcome != plan::JobOutcome::Unknown || !snapshot.fleet.is_forbidden(api::Kind::Job)) continue;
    warn(fmt::format("{}: {}; the controller evicts it only if it can tell", holder.text(), holder.cost.text()));
    holder.lacking.force = false;
  }
  std::erase_if(holders, [](const plan::Holder& holder) { return holder.lacking == api::Consent{}; });
  if (std::ranges::none_of(holders, api::needs_consent, &plan::Holder::hold)) {
    warn_of_consent_at_deadline(holders);
    return {};
  }
  std::vector<std::string> lines;
  std::ranges::transform(holders, std::back_inserter(lines), holder_line);
  return fail(Fault::Rejected, "cannot drain:\n  {}\nTo go ahead, add: {}", join_some(std::move(lines), "\n  ", 20),
              plan::flags_lacking(holders));
}

/// Fails if a device has a holder that dray cannot evict. This is for a dry run, which must fail where the drain would.
Result<> check_movable(const Snapshot& snapshot, const TaintEdits& edits) {
  const auto immovable = std::ranges::count_if(holders_of(snapshot, edits), api::is_immovable, &plan::Holder::hold);
  if (immovable == 0) return {};
  return fail(Fault::Rejected, "the drain would not finish: dray cannot move {} named above",
              counted(static_cast<std::size_t>(immovable), "holder"));
}

Result<> perform_taint_edits(const Cluster& cluster, const TaintEdits& edits, DryRun dry_run) {
  for (const plan::TaintEdit& edit : edits) {
    if (edit.write) DRAY_TRY(cluster.perform(*edit.write, dry_run));
  }
  return {};
}

/// Writes the DeviceTaints, and plans them again after a conflict. A conflict means that the controller has just
/// updated a status, or that another command got there first.
Result<TaintEdits> write_taints(const Cluster& cluster, Snapshot& snapshot, const fleet::Resolution& target,
                                const plan::TaintRequest& request, const Deadline& deadline) {
  for (;;) {
    TaintEdits edits = plan_taint_edits(snapshot, target, request);
    const Result<> written = perform_taint_edits(cluster, edits, DryRun::None);
    if (written) return edits;
    if (!failed_with(written, Fault::Conflict)) return std::unexpected(written.error());
    DRAY_TRY(deadline.wait_after_conflict("other writers to leave the DeviceTaint alone"));
    DRAY_TRY(cluster.refresh(snapshot, api::Kind::DeviceTaint));
  }
}

bool is_in_force(const Snapshot& snapshot, const api::DeviceTaint& taint) {
  return std::ranges::all_of(fleet::devices_in(fleet::select(taint, snapshot.fleet)), [&](const auto& device) {
    return std::ranges::all_of(snapshot.view_of(device).taints, [&](const fleet::AppliedTaint& applied) {
      return applied.in_force || applied.source.ref.name != taint.meta.name;
    });
  });
}

/// Checks that the taints which needed no write really are in force. A repeated command does not make a controller
/// update their status, which may therefore come from a controller that is long gone.
Result<> check_still_in_force(const Cluster& cluster, const Snapshot& before, const TaintEdits& edits) {
  for (const plan::TaintEdit& edit : edits) {
    if (edit.write || is_in_force(before, edit.taint)) continue;
    const Snapshot after = DRAY_TRY(cluster.read());
    if (is_in_force(after, edit.taint)) continue;
    return fail(Fault::Unavailable,
                "DeviceTaint/{} is recorded but NOT in force: its rule, overlay or order to the agent is gone; start a "
                "controller with: dray controller",
                edit.taint.meta.name);
  }
  return {};
}

void report_enforced(const Snapshot& snapshot, const api::DeviceTaint& taint, bool changed, const AddTaint& command) {
  const bool evicts = taint.spec.taint.effect == api::Effect::NoExecute;
  std::string what = command.purpose == TaintPurpose::Custom ? "tainted " + taint.spec.taint.text() : "cordoned";
  if (command.purpose == TaintPurpose::Cordon && evicts) what = "cordoned and being drained";
  if (const auto start = command.request.start_at) {
    what = fmt::format("to be {} at {}", command.purpose != TaintPurpose::Custom && evicts ? "drained" : what,
                       format_time_from(*start, os::now()));
  }
  const auto devices = fleet::devices_in(fleet::select(taint, snapshot.fleet));
  print_line(fmt::format("{} {}{} by DeviceTaint/{}{}", name_of(devices), changed ? "" : "already ", what,
                         taint.meta.name,
                         taint.spec.expires_at ? " until " + format_time(*taint.spec.expires_at) : ""));
  note_what_stays(taint, command.request);
  if (command.purpose == TaintPurpose::Custom) warn_if_tolerations_fail(taint);
}

void report_holders(const Snapshot& snapshot, const TaintEdits& edits, api::Effect effect) {
  if (effect == api::Effect::None) return;
  for (const plan::Holder& holder : holders_of(snapshot, edits)) {
    if (effect == api::Effect::NoExecute) {
      print_line(holder_line(holder) + holder.remark());
    } else {
      print_line(holder.text() + (holder.hold == api::HoldReason::Arriving
                                      ? " may already have been given one of these devices by the scheduler"
                                      : " keeps running"));
    }
  }
}

/// Takes out and returns the edits for the IDs that no card has, or is known to have had.
TaintEdits take_unknown_cards(const Snapshot& snapshot, TaintEdits& edits) {
  const auto unknown = std::ranges::stable_partition(edits, [&](const plan::TaintEdit& edit) {
    return edit.taint.spec.selector.ids.empty() || !fleet::select(edit.taint, snapshot.fleet).empty();
  });
  TaintEdits taken(unknown.begin(), unknown.end());
  edits.erase(unknown.begin(), unknown.end());
  return taken;
}

/// A taint on an unknown ID applies once its card appears. That is enough for a cordon, unless the card may be present
/// behind a device plugin, where dray cannot see it.
Result<> report_unknown_cards(const Cluster& cluster, const Snapshot& snapshot, const TaintEdits& edits,
                              TaintPurpose purpose) {
  if (edits.empty()) return {};
  for (const plan::TaintEdit& edit : edits) {
    const std::string& id = edit.taint.spec.selector.ids.front();
    print_line(
        fmt::format("{} is absent; DeviceTaint/{} applies to it as soon as it appears", id, edit.taint.meta.name));
    warn(fmt::format("dray has no record of a card {}, so check the ID", id));
  }
  if (!fleet::anonymous_plugin_nodes_of(snapshot.fleet).empty())
    return fail(Fault::Rejected,
                "NOT in force: the card may be behind a device plugin on a node without dray's agent, where a taint "
                "does not bind; if so, take out the whole node: dray cordon node/NAME");
  if (purpose == TaintPurpose::Drain)
    return fail(Fault::Rejected, "NOT drained: dray cannot tell who uses a card that it has no record of");
  if (cluster.lacks_controller())
    return fail(Fault::Unavailable, "it is recorded, but no controller is acting on it; {}", how_to_start_controller);
  return {};
}

void report_eviction_costs(const Snapshot& snapshot, const TaintEdits& edits) {
  for (const plan::Holder& holder : holders_of(snapshot, edits)) {
    if (const std::string cost = holder.cost.text(); !cost.empty())
      print_line(fmt::format("{}: {}", holder.text(), cost));
  }
}

Result<> follow_drain(const Cluster& cluster, const Snapshot& snapshot, const TaintEdits& edits,
                      const std::vector<std::string>& names, const Deadline& deadline) {
  std::vector<api::HolderStatus> initial;
  for (const plan::Holder& holder : holders_of(snapshot, edits)) {
    // These depend on timing that only the controller knows, so its status reports them.
    if (holder.hold != api::HoldReason::Arriving && holder.hold != api::HoldReason::FailsJob && !holder.deadline)
      initial.push_back(holder);
  }
  std::vector<fleet::Device> devices;
  for (const plan::TaintEdit& edit : edits)
    std::ranges::move(fleet::devices_in(fleet::select(edit.taint, snapshot.fleet)), std::back_inserter(devices));
  // A device that has left its slice is known only through its claim, and vanishes as that is released.
  const bool may_vanish = std::ranges::any_of(devices, std::not_fn(&fleet::Device::published));
  const std::size_t exempt = DRAY_TRY(
      await_drained(cluster, names, initial, may_vanish ? NoDevices::IsAccepted : NoDevices::IsAFailure, deadline));
  print_line(fmt::format("{} drained{}", name_of(devices),
                         exempt > 0 ? ", except for " + counted(exempt, "pod") + " that may stay" : ""));
  return {};
}

/// Waits for the controller, and for a drain until the cards are released.
Result<> await_and_report(const Cluster& cluster, const Snapshot& snapshot, const TaintEdits& edits,
                          const AddTaint& command, const Result<>& evictable, const Deadline& deadline) {
  if (edits.empty()) return {};
  std::vector<std::string> names;
  for (const plan::TaintEdit& edit : edits) names.push_back(edit.taint.meta.name);
  // Report the costs before anything can fail, since some of the taints may start evicting while others are refused.
  const bool drains_now = command.purpose == TaintPurpose::Drain && !command.request.start_at;
  if (drains_now && evictable) report_eviction_costs(snapshot, edits);
  auto enforced = await_enforced<api::DeviceTaint>(cluster, names, deadline);
  if (!enforced && !evictable)
    enforced.error().message += "\nIt is only a cordon, since dray " + evictable.error().message;
  const auto taints = DRAY_TRY(std::move(enforced));
  DRAY_TRY(check_still_in_force(cluster, snapshot, edits));
  for (std::size_t index = 0; index < taints.size(); ++index) {
    report_enforced(snapshot, taints[index], edits[index].write.has_value(), command);
  }
  DRAY_TRY(evictable);
  if (drains_now) return follow_drain(cluster, snapshot, edits, names, deadline);
  if (command.request.start_at) {
    print_forecast(snapshot, edits);
  } else {
    report_holders(snapshot, edits, taints.front().spec.taint.effect);
  }
  return {};
}

Result<fleet::Resolution> resolve_taint_target(Snapshot& snapshot, const AddTaint& command) {
  const fleet::Query& query = command.query;
  warn_of_untainted_nodes(snapshot, query);
  fleet::Resolution target = DRAY_TRY(resolve_for_tainting(snapshot, query));
  DRAY_TRY(within("nothing was changed", check_evaluated(target.errors)));
  if (target.devices.empty() && (query.targets.empty() || query.filter().needs_cel())) {
    return fail(Fault::NotFound, "no device passes the filters{} (see: dray get)",
                fleet::anonymous_plugin_nodes_of(snapshot.fleet).empty()
                    ? ""
                    : ", and a taint selects none behind a device plugin on a node without dray's agent");
  }
  DRAY_TRY(check_can_withhold(snapshot, query, target.devices));
  warn_if_partial(snapshot.provenance);
  for (const fleet::Device& device : target.devices) warn_if_offered_twice(snapshot, device);
  if (command.follows_labels) target.selectors = {plan::selector_of_labels(query)};
  return target;
}

Result<> check_arguments(const GlobalFlags& global, const AddTaint& command) {
  DRAY_TRY(command.write.check());
  if (auto valid = fleet::check(command.query); !valid)
    return std::unexpected(with_pods_at_risk(valid.error(), global, command.request.taint));
  if (command.follows_labels && (!command.query.node_labels || !command.query.targets.empty()))
    return fail(Fault::BadInput, "--follow-labels needs -l and no target, as in: -l rack=r1 --follow-labels");
  return {};
}

void print_dry_run(const Snapshot& snapshot, const TaintEdits& edits, const WriteOptions& write) {
  if (!write.prints_manifest()) return print_preview(snapshot, edits);
  std::vector<api::Object> taints;
  for (const plan::TaintEdit& edit : edits) taints.emplace_back(edit.taint);
  print_manifests(std::move(taints), write.manifest_format);
}

}  // namespace

Result<> add_taint(const GlobalFlags& global, const AddTaint& command) {
  DRAY_TRY(check_arguments(global, command));
  const Deadline deadline(command.write.timeout);
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  DRAY_TRY(cluster.client().version_of(api::Kind::DeviceTaint));
  const bool evicts = command.request.taint.effect == api::Effect::NoExecute;
  constexpr auto cordon_kinds = with_kinds(fleet_kinds, api::Kind::Inventory);
  Snapshot snapshot = DRAY_TRY(evicts ? cluster.read(drain_kinds) : cluster.read(cordon_kinds));
  const fleet::Resolution target = DRAY_TRY(resolve_taint_target(snapshot, command));

  plan::TaintRequest request = command.request;
  request.user = cluster.user();
  const TaintEdits planned = plan_taint_edits(snapshot, target, request);
  for (const plan::TaintEdit& edit : planned) {
    if (edit.write && std::holds_alternative<api::MergePatch>(*edit.write) && !command.write.prints_manifest())
      warn_if_managed_elsewhere(edit.taint);
  }
  // The pods of today are no reason to refuse a drain that starts later.
  const bool drains_now = command.purpose == TaintPurpose::Drain && !request.start_at;
  const Result<> evictable = drains_now ? check_evictable(snapshot, planned) : Result<>{};
  const Result<> no_busy_plugin_node = drains_now && !planned.front().taint.spec.eviction.consent.ignore_other_holders
                                           ? check_no_busy_plugin_node(snapshot, command.query)
                                           : Result<>{};
  if (command.write.is_dry_run()) {
    DRAY_TRY(perform_taint_edits(cluster, planned, command.write.dry_run));
    const Result<> movable = drains_now ? check_movable(snapshot, planned) : Result<>{};
    print_dry_run(snapshot, planned, command.write);
    warn_if_over_limit(std::move(snapshot), planned, cluster.limit());
    DRAY_TRY(evictable);
    DRAY_TRY(movable);
    return no_busy_plugin_node;
  }

  if (!evictable) {
    // What is left of a refused drain is a cordon, which leaves an earlier drain's deadline as it is.
    request.taint.effect = api::Effect::NoSchedule;
    if (request.eviction) request.eviction = plan::EvictionRequest{.consent = request.eviction->consent};
  }
  TaintEdits edits = DRAY_TRY(write_taints(cluster, snapshot, target, request, deadline));
  const TaintEdits unknown = take_unknown_cards(snapshot, edits);
  DRAY_TRY(await_and_report(cluster, snapshot, edits, command, evictable, deadline));
  DRAY_TRY(report_unknown_cards(cluster, snapshot, unknown, command.purpose));
  if (request.start_at) warn_if_over_limit(std::move(snapshot), planned, cluster.limit());
  return no_busy_plugin_node;
}

}  // namespace dray::cli
