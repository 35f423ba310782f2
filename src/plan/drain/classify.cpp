#include "plan/drain/classify.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "vendors/vendors.h"

namespace dray::plan {
namespace {

using api::HoldReason;
using fleet::DeviceUse;
using fleet::UseKind;

/// The DaemonSet, or for a static pod the Node, that would put the pod right back; null if there is none.
const api::Owner* node_bound_owner_of(const api::Pod* pod) {
  const api::Owner* owner = pod ? pod->meta.controller() : nullptr;
  return owner && (owner->kind == "DaemonSet" || owner->kind == "Node") ? owner : nullptr;
}

std::string belongs_to(const api::Owner& owner) { return fmt::format("it belongs to {} {}", owner.kind, owner.name); }

bool is_gone(const api::Pod* pod) { return !pod || pod->phase == api::Phase::Finished; }

/// Says which PodGroup has reserved the candidate's claim; empty if none has. A PodGroup keeps its claim until the
/// group is deleted, whatever becomes of its pods.
std::string reserving_group_of(const DrainCandidate& candidate) {
  for (const DeviceUse& use : candidate.evictable) {
    const api::Consumer* group = use.claim ? find_by(use.claim->reserved_for, false, &api::Consumer::is_pod) : nullptr;
    if (group) {
      return fmt::format("claim {} is reserved for {}/{}, and is released only when that is deleted",
                         use.claim->meta.name, group->resource, group->name);
    }
  }
  return "";
}

std::pair<HoldReason, std::string> why_not_evicted(const DrainContext& context, const DeviceUse& use) {
  switch (use.kind) {
    case UseKind::Claim:
      return {HoldReason::Tolerates, "its claim tolerates the taint, so it stays"};
    case UseKind::AdminAccess:
      if (context.cards) return {HoldReason::Exempt, "its claim tolerates the taint, so it stays"};
      return {HoldReason::DirectAccess, "it reaches the GPUs without occupying one, so it is not evicted"};
    case UseKind::PluginDevice:
      break;  // Such a pod is always evicted.
    case UseKind::PluginArrival:
      return {HoldReason::Arriving, "it is about to get devices on the card's node, and may get this card"};
    case UseKind::DevicePlugin:
      if (use.device.pool.is_device_plugin())
        return {HoldReason::DevicePlugin,
                fmt::format("it has {}, and the node's agent has not said which cards", use.what)};
      return {
          HoldReason::DevicePlugin,
          fmt::format("it has {} from a device plugin, which a taint does not bind, and may have this card", use.what)};
    case UseKind::DirectAccess:
      return {HoldReason::DirectAccess,
              context.cards ? fmt::format("it reaches the card through {}, so it is not evicted", use.what)
                            : "it reaches the GPUs without asking for one, so it is not evicted"};
    case UseKind::UnknownResource:
      return {context.cards ? HoldReason::Exempt : HoldReason::UnknownResource,
              fmt::format("dray does not know whether {} is a GPU", use.what)};
    case UseKind::LeftOut:
      return {HoldReason::UnknownResource, use.claim || context.node->rules.resources.empty()
                                               ? "--driver does not name its driver"
                                               : "--device-resource does not name its resource"};
  }
  std::unreachable();
}

std::string remedy_for(const DeviceUse& use) {
  if (use.kind == UseKind::Claim) return "evict it with --evict-tolerating";
  if (use.kind == UseKind::DevicePlugin) return "move it with dray drain node/" + use.pod->node;
  return use.kind == UseKind::UnknownResource ? "evict it with --device-resource" : "stop it yourself";
}

void classify_terminating(const DrainContext& context, Drain& drain, DrainCandidate& candidate, Time end_of_grace) {
  const DeviceUse* without_driver = find_by(candidate.evictable, true, [&](const DeviceUse& use) {
    return use.claim && context.fleet.pools().at(use.device.pool).current.empty();
  });
  const std::string cause = without_driver ? fmt::format(
                                                 "; kubelet needs driver {} to release its device, but that driver "
                                                 "publishes no ResourceSlice on the node",
                                                 without_driver->device.pool.driver)
                                           : "";
  if (context.now < end_of_grace + stuck_after) {
    keep_earliest(drain.revisit, end_of_grace + stuck_after);
    return candidate.hold(HoldReason::Terminating, "terminating" + cause);
  }
  drain.is_deadlocked = drain.is_deadlocked || without_driver != nullptr;
  candidate.hold(HoldReason::Stuck, fmt::format("it should have ended by {}{}", format_time(end_of_grace),
                                                without_driver ? cause : "; check its node's kubelet and DRA driver"));
}

/// Classifies a pod that the drain does not evict. Unless the pod only monitors the cards, the drain is not done while
/// it stays.
void classify_unevictable(const DrainContext& context, Drain& drain, DrainCandidate& candidate) {
  const auto blocks_drain = [&](const DeviceUse& use) {
    if (use.kind == UseKind::UnknownResource) return context.node != nullptr;
    return use.names_the_card || (use.kind != UseKind::AdminAccess && use.kind != UseKind::DirectAccess);
  };
  const DeviceUse* blocking_use = find_by(candidate.others, true, blocks_drain);
  const DeviceUse& use = blocking_use ? *blocking_use : candidate.others.front();
  const api::Owner* owner = node_bound_owner_of(candidate.pod);
  if (is_gone(candidate.pod))
    return candidate.hold(blocking_use ? HoldReason::Releasing : HoldReason::Exempt,
                          "waiting for Kubernetes to release the claim");
  if (owner && (!blocking_use || context.consent.ignore_daemon_sets))
    return candidate.hold(HoldReason::Exempt, belongs_to(*owner) + ", so it stays");

  const auto [hold, message] = why_not_evicted(context, use);
  if (hold == HoldReason::Arriving) return candidate.hold(hold, message);
  if (hold == HoldReason::Exempt || context.consent.ignore_other_holders || !context.selects(*candidate.pod))
    return candidate.hold(HoldReason::Exempt, message);
  if (candidate.pod->meta.deleting)
    return classify_terminating(context, drain, candidate, *candidate.pod->meta.deleting);
  candidate.holder.lacking.ignore_other_holders = true;
  candidate.hold(hold, fmt::format("{}; {}, or leave it with --ignore-other-holders", message, remedy_for(use)));
}

/// Holds the pod back if its eviction would lose something for good, and names every flag that is needed to allow that.
void check_consent(const DrainContext& context, DrainCandidate& candidate) {
  Holder& holder = candidate.holder;
  std::vector<HoldReason> holds;
  std::vector<std::string> losses;
  const auto require = [&](HoldReason hold, std::string loss, bool api::Consent::* flag) {
    if (context.consent.*flag) return;
    holder.lacking.*flag = true;
    holds.push_back(hold);
    losses.push_back(std::move(loss));
  };
  if (!candidate.pod->meta.controller())
    require(HoldReason::NoController, "nothing would re-create it", &api::Consent::force);
  if (holder.cost.needs_force()) require(HoldReason::FailsJob, holder.cost.text(), &api::Consent::force);
  if (candidate.pod->has_empty_dir)
    require(HoldReason::EmptyDir, "its emptyDir data would be lost", &api::Consent::delete_empty_dir_data);
  if (holds.empty()) return;
  candidate.hold(holds.front(),
                 fmt::format("{}; to evict it anyway, use {}", join(losses, ", and "), flags_lacking({&holder, 1})));
}

void classify_node_bound(const DrainContext& context, DrainCandidate& candidate, const api::Owner& owner) {
  const auto follows_workloads = [](const DeviceUse& use) {
    return vendors::driver_named(use.device.pool.driver).daemons_follow_workloads;
  };
  if (context.node && std::ranges::all_of(candidate.evictable, follows_workloads))
    return candidate.hold(HoldReason::Releasing, "a compute domain's daemon, which leaves after the domain's pods");
  if (context.consent.ignore_daemon_sets)
    return candidate.hold(HoldReason::Exempt, belongs_to(owner) + ", so it stays");
  candidate.holder.lacking.ignore_daemon_sets = true;
  candidate.hold(HoldReason::DaemonSet, belongs_to(owner) + "; stop it yourself, or leave it with --ignore-daemonsets");
}

bool arrived_after_cordon(const DrainContext& context, const api::Pod& pod) {
  return context.node && pod.meta.controller() && pod.meta.created > context.node->closed_at + binding_lag &&
         api::tolerates(pod.tolerations, api::cordon_taint());
}

/// Until when the pod may stay because it runs to completion; nothing if the drain does not wait for it.
std::optional<Time> job_deadline_of(const DrainContext& context, const DrainCandidate& candidate) {
  const Duration wait = context.cards ? context.cards->spec.eviction.wait_for_jobs : context.node->wait_for_jobs;
  if (!candidate.pod->can_finish || wait == Duration{}) return std::nullopt;
  const auto from = context.cards ? context.cards->spec.eviction.wait_for_jobs_from : std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(std::max(candidate.reached_at, from.value_or(Time{})) + wait);
}

/// Holds a pod whose time is not up yet, and returns whether it did. A job needs no consent until then, since it may
/// well finish.
bool hold_until_due(const DrainContext& context, Drain& drain, DrainCandidate& candidate) {
  Holder& holder = candidate.holder;
  if (const auto until = holder.may_run_until; until && *until > context.now) {
    const std::string flags = flags_lacking({&holder, 1});
    candidate.hold(HoldReason::Finishing,
                   fmt::format("it may run until {}{}", format_time(*until),
                               flags.empty() ? "" : "; after that it is evicted only with " + flags));
    holder.deadline = until;
  } else if (const Time due = candidate.reached_at + candidate.toleration_period;
             candidate.toleration_period > Duration{} && due > context.now && !api::needs_consent(holder.hold)) {
    candidate.hold(HoldReason::Toleration, fmt::format("its claim tolerates the taint until {}", format_time(due)));
    holder.deadline = std::chrono::ceil<std::chrono::seconds>(due);
  }
  keep_earliest(drain.revisit, holder.deadline);
  return holder.deadline.has_value();
}

void classify_evictable(const DrainContext& context, Drain& drain, DrainCandidate& candidate, EvictionCosts& costs) {
  const api::Pod* pod = candidate.pod;
  const std::string group = reserving_group_of(candidate);
  // On a cordoned node the group's pods can leave for good. From a card they would only come back.
  if (!group.empty() && (context.cards || is_gone(pod))) return candidate.hold(HoldReason::SharedClaim, group);
  if (is_gone(pod))
    return candidate.hold(HoldReason::Releasing,
                          fmt::format("waiting for Kubernetes to release claim {}", candidate.holder.claim));
  if (!context.selects(*pod)) return candidate.hold(HoldReason::Exempt, "it does not match the pod selector");
  if (pod->meta.deleting) return classify_terminating(context, drain, candidate, *pod->meta.deleting);
  if (const api::Owner* owner = node_bound_owner_of(pod)) return classify_node_bound(context, candidate, *owner);
  if (context.node && pod->node.empty())
    return candidate.hold(HoldReason::Arriving, "the scheduler is binding it to this node");

  candidate.holder.cost = costs.of(*pod);
  check_consent(context, candidate);
  candidate.holder.may_run_until = job_deadline_of(context, candidate);
  if (candidate.is_enforced && hold_until_due(context, drain, candidate)) return;
  if (api::needs_consent(candidate.holder.hold)) return;
  if (!candidate.is_enforced) return candidate.hold(HoldReason::NotEnforced, "the taint is not in force on its device");
  if (arrived_after_cordon(context, *pod))
    return candidate.hold(
        HoldReason::Refused,
        "it tolerates the cordon, so a replacement would come here too; scale down " + fleet::workload_of(*pod));
  const bool budgets_unknown = context.fleet.is_forbidden(api::Kind::Budget) && context.fleet.budgets_of(*pod).empty();
  candidate.hold(HoldReason::Evicting,
                 budgets_unknown ? "dray may not list disruption budgets, so it cannot tell whether one holds this pod"
                                 : "evicting");
}

}  // namespace

void classify_candidates(const DrainContext& context, Drain& drain, std::vector<DrainCandidate>& candidates,
                         std::set<const api::Pod*> leaving) {
  for (const DrainCandidate& candidate : candidates) {
    if (candidate.pod && !candidate.evictable.empty() && context.selects(*candidate.pod)) leaving.insert(candidate.pod);
  }
  EvictionCosts costs(context.fleet, std::move(leaving));
  for (DrainCandidate& candidate : candidates) {
    if (candidate.evictable.empty()) {
      classify_unevictable(context, drain, candidate);
    } else {
      classify_evictable(context, drain, candidate, costs);
    }
  }
}

}  // namespace dray::plan
