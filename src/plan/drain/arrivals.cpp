#include "plan/drain/arrivals.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::plan {
namespace {

struct ChosenNode {
  std::string node;
  std::string evidence;
};

const api::Claim* claim_of(const fleet::Fleet& fleet, const api::Pod& pod, const api::PodClaim& named) {
  return find_in(fleet.claims(), api::ObjectRef{pod.meta.ns, named.name});
}

/// The node that the pod can only go to, if anything shows one.
std::optional<ChosenNode> chosen_node(const fleet::Fleet& fleet, const api::Pod& pod) {
  for (const std::string& name : pod.placement->volume_claims) {
    const api::VolumeClaim* volume = find_in(fleet.volume_claims(), api::ObjectRef{pod.meta.ns, name});
    if (volume && !volume->selected_node.empty())
      return ChosenNode{volume->selected_node,
                        fmt::format("the scheduler has chosen this node, and waits for volume {}", name)};
  }
  return std::nullopt;
}

bool could_run_on(const api::Pod& pod, const api::Node& node) {
  // Kubernetes' own taints and dray's fence may be newer than the scheduler's choice.
  const auto keeps_it_off = [&](const api::Taint& taint) {
    return taint.effect == api::Effect::NoSchedule && !taint.key.starts_with("node.kubernetes.io/") &&
           taint.key != api::keys::fence && taint.key != api::keys::withholding &&
           !api::tolerates(pod.tolerations, taint);
  };
  return pod.placement->admits(node.meta) && std::ranges::none_of(node.taints, keeps_it_off);
}

bool is_tied_elsewhere(const fleet::Fleet& fleet, const api::Pod& pod, const std::string& node) {
  return std::ranges::any_of(pod.claims, [&](const api::PodClaim& named) {
    const api::Claim* claim = claim_of(fleet, pod, named);
    return claim && !claim->node.empty() && claim->node != node;
  });
}

/// How long after the cordon or the taint a pod without a chosen node may still arrive.
Duration arrival_window_of(const fleet::Fleet& fleet, const api::Pod& pod, Time closed_at) {
  const api::Placement& placement = *pod.placement;
  if (placement.unschedulable_since) {
    if (*placement.unschedulable_since >= whole_seconds(closed_at)) return {};
    return pod.pod_group.empty() && !pod.meta.labels.contains("scheduling.x-k8s.io/pod-group")
               ? arrival_after_retry
               : group_arrival_after_retry;
  }
  // No scheduler tries a pod whose claim is missing. A pod that has been untouched for so long most likely names a
  // scheduler that does not run.
  const bool lacks_a_claim =
      std::ranges::any_of(pod.claims, [&](const api::PodClaim& named) { return !claim_of(fleet, pod, named); });
  const bool is_abandoned =
      !placement.was_gated && pod.meta.created.value_or(Time{}) + (2 * longest_arrival) < closed_at;
  return lacks_a_claim || is_abandoned ? arrival_after_retry : longest_arrival;
}

std::optional<Arrival> arrival_of(const fleet::Fleet& fleet, const api::Pod& pod, const Destination& destination,
                                  Time now) {
  const Time closed_at = destination.closed_at;
  if (pod.meta.deleting || !pod.placement->gates.empty() || pod.meta.created > closed_at + binding_lag)
    return std::nullopt;
  if (auto choice = chosen_node(fleet, pod)) {
    if (!destination.nodes.contains(choice->node)) return std::nullopt;
    return Arrival{&pod, std::move(choice->node), std::move(choice->evidence), closed_at + longest_arrival};
  }
  if (const std::string& nominated = pod.placement->nominated_node; destination.nodes.contains(nominated))
    return Arrival{&pod, nominated, "the scheduler has nominated this node for it", closed_at + longest_arrival};

  const Time until = closed_at + arrival_window_of(fleet, pod, closed_at);
  if (until <= now) return std::nullopt;
  for (const std::string& name : destination.nodes) {
    const api::Node* node = find_in(fleet.nodes(), name);
    if ((!node || could_run_on(pod, *node)) && !is_tied_elsewhere(fleet, pod, name))
      return Arrival{&pod, name, "the scheduler may have chosen this node already", until};
  }
  return std::nullopt;
}

bool has_unread_claim(const fleet::Fleet& fleet, const api::Pod& pod) {
  return std::ranges::any_of(pod.claims, [&](const api::PodClaim& named) {
    const api::Claim* claim = claim_of(fleet, pod, named);
    return !claim || claim->allocations.empty();
  });
}

}  // namespace

std::vector<Arrival> arrivals_at(const fleet::Fleet& fleet, const Destination& destination, Time now) {
  std::vector<Arrival> arrivals;
  const auto consider = [&](Arrival arrival) {
    if (now < arrival.until && destination.is_requested_by(*arrival.pod)) arrivals.push_back(std::move(arrival));
  };
  if (now >= destination.closed_at + longest_arrival) return arrivals;
  for (const api::Pod* pod : fleet.pods_on("")) {
    if (pod->phase == api::Phase::Finished) continue;
    if (auto arrival = arrival_of(fleet, *pod, destination, now)) consider(*std::move(arrival));
  }
  if (fleet.is_forbidden(api::Kind::Claim)) return arrivals;
  // The watch on pods may report a binding before the watch on claims reports the allocation.
  for (const std::string& node : destination.nodes) {
    for (const api::Pod* pod : fleet.pods_on(node)) {
      if (pod->phase != api::Phase::Finished && !pod->meta.deleting && has_unread_claim(fleet, *pod))
        consider({pod, node, "it is on this node, and its claim does not show its devices yet",
                  destination.closed_at + longest_arrival});
    }
  }
  return arrivals;
}

}  // namespace dray::plan
