#include "fleet/users.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::fleet {
namespace {

/// Covers pods that a claim is reserved for only as a group, and those bound without the scheduler.
bool runs_with(const api::Pod& pod, const api::Claim& claim) {
  const api::Owner* owner = claim.meta.controller();
  const bool made_for_another_pod = owner && owner->kind == "Pod" && !api::same_uid(owner->uid, pod.meta.uid) &&
                                    find_by(pod.claims, claim.meta.name, &api::PodClaim::name)->generated;
  return !pod.node.empty() && pod.phase != api::Phase::Finished && !made_for_another_pod;
}

api::Named<const api::Pod*> pods_using(const Fleet& fleet, const api::Claim& claim) {
  api::Named<const api::Pod*> pods;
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

std::vector<User> users_of(const Fleet& fleet, const api::DeviceKey& device) {
  std::vector<User> users;
  for (const auto& [claim, allocation] : fleet.holdings().on(device)) {
    const auto pods = pods_using(fleet, *claim);
    if (pods.empty()) users.push_back({.claim = claim, .allocation = allocation});
    for (const auto& [name, pod] : pods)
      users.push_back({.claim = claim, .allocation = allocation, .pod_name = name, .pod = pod});
  }
  return users;
}

std::span<const api::Toleration> tolerations_of(const User& user) {
  const api::DeviceRequest* request =
      find_by(user.claim->requests, user.allocation->request, &api::DeviceRequest::name);
  return request && user.allocation->tolerations.empty() ? request->tolerations : user.allocation->tolerations;
}

bool is_evicted_by_kubernetes(const User& user, const api::Taint& taint) {
  const api::PodClaim* use =
      user.pod ? find_by(user.pod->claims, user.claim->meta.name, &api::PodClaim::name) : nullptr;
  std::vector<api::Toleration> tolerations = user.allocation->tolerations;
  std::erase_if(tolerations,
                [](const api::Toleration& toleration) { return toleration.effect != api::Effect::NoExecute; });
  return !(use && use->extended) && api::time_allowed(taint, tolerations);
}

std::vector<api::ContainerUse> containers_of(const User& user) {
  std::vector<api::ContainerUse> containers;
  if (!user.pod) return containers;
  const std::string& request = user.allocation->request;
  for (const api::PodClaim& claim : user.pod->claims) {
    if (claim.name != user.claim->meta.name) continue;
    for (const api::ContainerUse& use : claim.containers) {
      const bool gets_it = use.request.empty() || use.request == request || request.starts_with(use.request + "/");
      if (gets_it && !find_by(containers, use.container, &api::ContainerUse::container)) containers.push_back(use);
    }
  }
  return containers;
}

std::string workload_of(const api::Pod& pod) {
  const api::Owner* owner = pod.meta.controller();
  if (!owner) return "";
  // A Deployment names its ReplicaSets after itself and this label, which saves reading them.
  const std::string* hash = find_in(pod.meta.labels, "pod-template-hash");
  if (owner->kind == "ReplicaSet" && hash && owner->name.ends_with("-" + *hash)) {
    return "Deployment/" + owner->name.substr(0, owner->name.size() - hash->size() - 1);
  }
  return owner->kind + "/" + owner->name;
}

}  // namespace dray::fleet
