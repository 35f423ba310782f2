#pragma once

#include <span>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// The part of a DeviceUse that comes from a claim: one pod's use of one device through one claim.
struct ClaimUse {
  const api::Claim* claim = nullptr;
  const api::Allocation* allocation = nullptr;
  /// Empty if the claim is allocated but no pod uses it.
  SharedString pod_name;
  /// Null if the pod is only known from the claim's reservation.
  const api::Pod* pod = nullptr;
};

[[nodiscard]] std::vector<ClaimUse> users_of(const Fleet& fleet, const api::DeviceKey& device);

/// The use's tolerations: from the allocation or, since schedulers before 1.35 do not copy them there, from the
/// request.
[[nodiscard]] std::span<const api::Toleration> tolerations_of(const ClaimUse& use);

/// Whether Kubernetes itself deletes the pod, at once or in time, for a driver's or a stock rule's taint. Unlike dray
/// it counts only tolerations that are in the allocation and name NoExecute, and it misses extended resources.
[[nodiscard]] bool is_evicted_by_kubernetes(const ClaimUse& use, const api::Taint& taint);

/// The containers that get the device. There may be none, since a pod may have a claim that no container mentions.
[[nodiscard]] std::vector<api::ContainerUse> containers_of(const ClaimUse& use);

/// What manages a pod, such as "Deployment/web"; empty for a bare pod.
[[nodiscard]] std::string workload_of(const api::Pod& pod);

}  // namespace dray::fleet
