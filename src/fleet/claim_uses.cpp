#include "fleet/claim_uses.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::fleet {
namespace {

/// Whether a pod that names the claim is using it. This finds the pods that a claim is reserved for only as a group,
/// and pods that were bound without the scheduler.
bool runs_with(const api::Pod& pod, const api::Claim& claim) {
  const api::Owner* owner = claim.meta.controller();
  const bool made_for_another_pod = owner && owner->kind == "Pod" && !api::same_uid(owner->uid, pod.meta.uid) &&
                                    find_by(pod.claims, claim.meta.name, &api::PodClaim::name)->generated;
  return !pod.node.empty() && pod.phase != api::Phase::Finished && !made_for_another_pod;
}

api::Entries<const api::Pod*> pods_using(const Fleet& fleet, const api::Claim& claim) {
  api::Entries<const api::Pod*> pods;
  for (const api::Consumer& consumer : claim.reserved_for) {
    if (!consumer.is_pod()) continue;
    const api::Pod* pod = find_in(fleet.pods(), api::ObjectRef{.ns = claim.meta.ns, .name = consumer.name});
    const api::Pod*& entry = pods[consumer.name];
    if (pod && api::same_uid(pod->meta.uid, consumer.uid)) entry = pod;
  }
  for (const api::Pod* pod : fleet.pods_naming(claim.meta.ref())) {
    if (runs_with(*pod, claim)) pods[pod->meta.name] = pod;
  }
  return pods;
}

}  // namespace

std::vector<ClaimUse> users_of(const Fleet& fleet, const api::DeviceKey& device) {
  std::vector<ClaimUse> uses;
  for (const auto& [claim, allocation] : fleet.allocations_by_device().on(device)) {
    const auto pods = pods_using(fleet, *claim);
    if (pods.empty()) uses.push_back({.claim = claim, .allocation = allocation});
    for (const auto& [name, pod] : pods)
      uses.push_back({.claim = claim, .allocation = allocation, .pod_name = name, .pod = pod});
  }
  return uses;
}

std::span<const api::Toleration> tolerations_of(const ClaimUse& use) {
  const api::DeviceRequest* request = find_by(*use.claim->requests, use.allocation->request, &api::DeviceRequest::name);
  return request && use.allocation->tolerations.empty() ? request->tolerations : use.allocation->tolerations;
}

bool is_evicted_by_kubernetes(const ClaimUse& use, const api::Taint& taint) {
  const api::PodClaim* named = use.pod ? find_by(use.pod->claims, use.claim->meta.name, &api::PodClaim::name) : nullptr;
  std::vector<api::Toleration> tolerations = use.allocation->tolerations;
  std::erase_if(tolerations,
                [](const api::Toleration& toleration) { return toleration.effect != api::Effect::NoExecute; });
  return (!named || !named->extended) && api::toleration_period(taint, tolerations);
}

std::vector<api::ContainerUse> containers_of(const ClaimUse& use) {
  std::vector<api::ContainerUse> containers;
  if (!use.pod) return containers;
  const std::string& request = use.allocation->request;
  for (const api::PodClaim& claim : use.pod->claims) {
    if (claim.name != use.claim->meta.name) continue;
    for (const api::ContainerUse& each : claim.containers) {
      const bool gets_it = each.request.empty() || each.request == request || request.starts_with(each.request + "/");
      if (gets_it && !find_by(containers, each.container, &api::ContainerUse::container)) containers.push_back(each);
    }
  }
  return containers;
}

std::string workload_of(const api::Pod& pod) {
  const api::Owner* owner = pod.meta.controller();
  if (!owner) return "";
  // A Deployment names its ReplicaSets after itself and this label, which saves reading them.
  const SharedString* hash = find_in(pod.meta.labels, "pod-template-hash");
  if (owner->kind == "ReplicaSet" && hash && owner->name.ends_with("-" + *hash)) {
    return "Deployment/" + owner->name.str().substr(0, owner->name.size() - hash->size() - 1);
  }
  return owner->kind + "/" + owner->name;
}

}  // namespace dray::fleet
