#pragma once

#include <span>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// One pod's use of one device through one claim.
struct User {
  const api::Claim* claim = nullptr;
  const api::Allocation* allocation = nullptr;
  /// Empty if the claim is allocated but no pod uses it.
  std::string pod_name;
  /// Null if the pod is only known from the claim's reservation.
  const api::Pod* pod = nullptr;
};

[[nodiscard]] std::vector<User> users_of(const Fleet& fleet, const api::DeviceKey& device);

/// From the allocation or, since schedulers before 1.35 do not copy them there, from the request.
[[nodiscard]] std::span<const api::Toleration> tolerations_of(const User& user);

/// The containers that get the device. There may be none: a pod holds a claim that no container mentions.
[[nodiscard]] std::vector<api::ContainerUse> containers_of(const User& user);

/// What manages a pod, such as "Deployment/web"; empty for a bare pod.
[[nodiscard]] std::string workload_of(const api::Pod& pod);

}  // namespace dray::fleet
