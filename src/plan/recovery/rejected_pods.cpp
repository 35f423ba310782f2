#include "plan/recovery/rejected_pods.h"

#include <fmt/format.h>

#include "base/lookup.h"

namespace dray::plan {

const api::PluginUse* restart_hazard(const api::Pod& pod) {
  if (pod.node.empty() || pod.phase == api::Phase::Finished || pod.is_rejected || pod.meta.deleting) return nullptr;
  // Kubelet skips the device check only for a container that it finds running, and may look at an earlier run of a
  // container that has restarted.
  return find_by(pod.plugin_uses, true, [](const api::PluginUse& use) {
    return use.role == api::ContainerRole::Init || use.is_stopped || use.has_restarted;
  });
}

std::string guard_on(const fleet::Fleet& fleet, const std::string& node) {
  for (const api::Pod* pod : fleet.pods_on(node)) {
    if (pod->meta.label(api::keys::restart_guard) == "true" && pod->ready && !pod->meta.deleting)
      return "pod " + pod->meta.ref().text();
  }
  const api::Node* known = find_in(fleet.nodes(), node);
  return known && known->meta.label(api::keys::restart_guard) == "true" ? "a service on the node" : "";
}

bool is_disposable(const api::Pod& pod) {
  // A Job counts its failed pods, and nothing is known of other owners.
  constexpr std::array replacers{"apps/v1/ReplicaSet", "apps/v1/StatefulSet", "apps/v1/DaemonSet",
                                 "v1/ReplicationController"};
  const api::Owner* owner = pod.meta.controller();
  return pod.is_rejected && pod.phase == api::Phase::Finished && !pod.meta.deleting && owner &&
         contains(replacers, fmt::format("{}/{}", owner->api_version, owner->kind));
}

}  // namespace dray::plan
