#include "plan/drain/candidates.h"

#include <algorithm>
#include <memory>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "fleet/drivers.h"
#include "fleet/plugin_reports.h"
#include "plan/drain/selection_matcher.h"

namespace dray::plan {
namespace {

using fleet::DeviceUse;
using fleet::UseKind;

class CandidatesByPod {
 public:
  DrainCandidate& of(const DeviceUse& use) {
    const api::HolderStatus holder = holder_status_of(use);
    return by_name_.try_emplace(holder.text(), DrainCandidate{.holder = {holder}, .pod = use.pod}).first->second;
  }

  static api::HolderStatus holder_status_of(const DeviceUse& use) {
    return {.ns = use.ns(),
            .pod = use.pod_name,
            .uid = use.pod ? use.pod->meta.uid : "",
            .claim = use.claim ? use.claim->meta.name : "",
            .device = use.device};
  }

  std::vector<DrainCandidate> finish() && {
    std::vector<DrainCandidate> candidates;
    for (DrainCandidate& candidate : by_name_ | std::views::values) {
      std::set<std::string> holds;
      for (const DeviceUse& use : candidate.evictable.empty() ? candidate.others : candidate.evictable)
        holds.insert(use.what);
      candidate.holder.holds = join(holds, ", ");
      candidates.push_back(std::move(candidate));
    }
    return candidates;
  }

 private:
  api::Named<DrainCandidate> by_name_;
};

bool outlives_its_pods(const api::Claim& claim) {
  const api::Owner* owner = claim.meta.controller();
  return !claim.meta.deleting && (!owner || owner->kind != "Pod");
}

/// Whether the pod asks a plugin for devices, and is so new that a live agent may not have reported which it has.
bool awaits_report(const fleet::Fleet& fleet, const CardScope& scope, const DeviceUse& use) {
  if (use.kind != UseKind::DevicePlugin || !use.device.pool.is_device_plugin()) return false;
  const bool is_new = use.pod->phase == api::Phase::Pending || use.pod->bound_at >= scope.closed_at;
  return is_new && fleet::why_cannot_withhold(fleet, use.pod->node).empty() &&
         std::ranges::any_of(fleet::plugin_requests_of(*use.pod), &fleet::PluginRequest::gpus);
}

/// How long the taint lets a pod keep this use; nothing if the drain does not evict for it. A request to a device
/// plugin has no tolerations.
std::optional<Duration> time_allowed_for(const DeviceUse& use, const api::DeviceTaintSpec& spec) {
  if (use.kind == UseKind::PluginDevice) return Duration{};
  // A monitor such as DCGM has admin access to every card, and could not start again while one is tainted.
  const bool is_monitor = use.is_admin_access() && use.pod && api::daemon_set_of(*use.pod);
  if (!use.claim || is_monitor) return std::nullopt;
  return spec.overrides_tolerations() ? Duration{} : api::toleration_period(spec.taint, fleet::tolerations_of(use));
}

std::vector<DeviceUse> uses_in(const fleet::Fleet& fleet, const CardScope& scope) {
  const std::vector<fleet::Device> devices = fleet::devices_in(scope.selection);
  std::vector<DeviceUse> uses;
  for (const fleet::Device& device : devices)
    std::ranges::move(fleet::uses_of(fleet, device), std::back_inserter(uses));
  for (const api::HolderStatus& holder : scope.earlier_holders) {
    std::ranges::copy_if(fleet::claim_uses_of(fleet, holder.device), std::back_inserter(uses),
                         [&](const DeviceUse& use) { return use.pod && use.pod->meta.uid == holder.uid; });
  }
  for (DeviceUse& use : fleet::unclaimed_uses_of(fleet, devices)) {
    if (awaits_report(fleet, scope, use)) use.kind = UseKind::PluginArrival;
    // The report that says a card is withheld has every pod that got a device before, so this one gets another card.
    const auto could_get = [&](const fleet::Device& device) {
      return device.key.pool.is_device_plugin() && device.node == use.pod->node && !fleet::is_withheld(fleet, device);
    };
    if (use.kind != UseKind::PluginArrival || std::ranges::any_of(devices, could_get)) uses.push_back(std::move(use));
  }
  // A taint on a node is meant for all its GPUs, even if it selects only its NICs.
  if (scope.spec.selector.means_whole_nodes() && !devices.empty())
    std::ranges::move(fleet::other_plugins_uses_beside(fleet, devices), std::back_inserter(uses));
  return uses;
}

/// A drain reaches a pod that came after its start only when the pod came.
Time no_sooner_than_arrival(Time start, const api::Pod* pod) {
  return pod ? std::max(start, std::max(pod->bound_at, pod->meta.created).value_or(start)) : start;
}

Time reached_at(const fleet::Fleet& fleet, const CardScope& scope, const DeviceUse& use) {
  Time time = scope.evicting_since;
  if (!scope.late_cards.empty()) {
    if (const auto* late = find_by(scope.late_cards, late_card_name(fleet, use.device), &api::LateCard::card))
      time = late->evicting_since;
  }
  return no_sooner_than_arrival(time, use.pod);
}

std::vector<DrainCandidate> candidates_in(const fleet::Fleet& fleet, const CardScope& scope) {
  CandidatesByPod candidates;
  for (DeviceUse& use : uses_in(fleet, scope)) {
    DrainCandidate& candidate = candidates.of(use);
    const std::optional<Duration> allowed = time_allowed_for(use, scope.spec);
    if (!allowed) {
      candidate.others.push_back(std::move(use));
      continue;
    }
    const Time reached = reached_at(fleet, scope, use);
    // Reports name the device that the pod must leave first, and of several a GPU before a NIC.
    const auto rank = [](Time due, const api::DeviceKey& device) {
      return std::pair(due, !fleet::is_accelerator(device.pool));
    };
    if (candidate.evictable.empty() ||
        rank(reached + *allowed, use.device) <
            rank(candidate.reached_at + candidate.toleration_period, candidate.holder.device)) {
      candidate.holder = {CandidatesByPod::holder_status_of(use)};
      candidate.reached_at = reached;
      candidate.toleration_period = *allowed;
    }
    candidate.is_enforced = candidate.is_enforced && !scope.unenforced.contains(use.device.pool);
    if (use.claim && outlives_its_pods(*use.claim)) {
      const std::string& node = fleet.pools().at(use.device.pool).find(use.device.name)->node;
      candidate.shared_claims.emplace(use.claim->meta.ref(), node.empty() ? use.claim->node.str() : node);
    }
    candidate.evictable.push_back(std::move(use));
  }
  return std::move(candidates).finish();
}

std::vector<DrainCandidate> candidates_in(const fleet::Fleet& fleet, const NodeScope& scope) {
  CandidatesByPod candidates;
  for (DeviceUse& use : fleet::uses_on(fleet, scope.node, scope.rules)) {
    const auto daemon_set = use.pod ? api::daemon_set_of(*use.pod) : std::nullopt;
    if (daemon_set && scope.spared.contains(*daemon_set)) continue;
    DrainCandidate& candidate = candidates.of(use);
    candidate.reached_at = no_sooner_than_arrival(scope.evicting_since, use.pod);
    const bool is_evictable = use.kind == UseKind::Claim || use.kind == UseKind::DevicePlugin;
    (is_evictable ? candidate.evictable : candidate.others).push_back(std::move(use));
  }
  return std::move(candidates).finish();
}

bool could_get_a_card(const fleet::Fleet& fleet, const api::Pod& pod, SelectionMatcher& cards) {
  const auto could_be_met = [&](const api::DeviceRequest& request) { return cards.could_meet(request); };
  const auto could_be_allocated = [&](const api::PodClaim& named) {
    const api::Claim* claim = find_in(fleet.claims(), api::ObjectRef{pod.meta.ns, named.name});
    return !claim || (claim->allocations.empty() &&
                      (claim->requests->empty() || std::ranges::any_of(*claim->requests, could_be_met)));
  };
  // The scheduler makes the claim for an extended resource only as it binds the pod.
  const auto serves_a_request = [&](const api::DeviceClass& device_class) {
    const bool is_requested = pod.requests.contains(device_class.extended_resource) ||
                              pod.requests.contains("deviceclass.resource.kubernetes.io/" + device_class.meta.name);
    return is_requested && cards.could_meet({.device_class = device_class.meta.name});
  };
  return std::ranges::any_of(pod.claims, could_be_allocated) ||
         std::ranges::any_of(fleet.classes() | std::views::values, serves_a_request);
}

Destination destination_in(const fleet::Fleet& fleet, const CardScope& scope) {
  // Most plans ask about no pod at all.
  const auto is_requested_by = [&, cards = std::shared_ptr<SelectionMatcher>()](const api::Pod& pod) mutable {
    if (!cards) cards = std::make_shared<SelectionMatcher>(fleet, scope.selection);
    return could_get_a_card(fleet, pod, *cards);
  };
  Destination destination{.closed_at = scope.closed_at, .is_requested_by = is_requested_by};
  for (const fleet::Device& device : scope.selection | std::views::values | std::views::join) {
    // Behind a device plugin it is kubelet that chooses the card, and it no longer has a withheld one to give.
    if (!device.key.pool.is_device_plugin()) destination.nodes.insert(device.node);
  }
  // A device that is tied to no node may go to a pod on any.
  if (destination.nodes.contains("")) {
    destination.nodes.erase("");
    for (const auto& [name, node] : fleet.nodes()) destination.nodes.insert(name);
  }
  return destination;
}

Destination destination_in(const fleet::Fleet& fleet, const NodeScope& scope) {
  const auto is_requested_by = [&](const api::Pod& pod) {
    const api::Node* node = find_in(fleet.nodes(), scope.node);
    const auto is_for_this_node = [&](const fleet::PluginRequest& request) {
      const bool is_a_class = request.resource.starts_with("deviceclass.resource.kubernetes.io/");
      const bool is_offered =
          !node || node->extended_capacity.contains(request.resource) || !fleet.pools_of(scope.node).empty();
      return is_offered && (is_a_class || fleet::is_drained_resource(scope.rules, request.resource));
    };
    const bool has_dra = !fleet.pools_near(scope.node).empty();
    return !api::daemon_set_of(pod) && api::matches(scope.pod_selector, pod.meta.labels) &&
           ((has_dra && !pod.claims.empty()) || std::ranges::any_of(fleet::plugin_requests_of(pod), is_for_this_node));
  };
  return {.nodes = {scope.node}, .closed_at = scope.closed_at, .is_requested_by = is_requested_by};
}

}  // namespace

std::vector<DrainCandidate> candidates_of(const fleet::Fleet& fleet, const DrainScope& scope) {
  return std::visit([&](const auto& each) { return candidates_in(fleet, each); }, scope);
}

Destination destination_of(const fleet::Fleet& fleet, const DrainScope& scope) {
  return std::visit([&](const auto& each) { return destination_in(fleet, each); }, scope);
}

}  // namespace dray::plan
