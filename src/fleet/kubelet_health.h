#pragma once

// The health of devices, as their drivers and plugins tell kubelet and kubelet writes into the status of pods.

#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// Kubelet's report that one of a pod's devices is unhealthy.
struct UnhealthyReport {
  const api::Pod* pod;
  const api::UnhealthyDevice* reported;
  /// Null if dray cannot tell which of the pod's devices kubelet means.
  const Device* device;

  /// "kubelet reports k8s.gpu.nvidia.com/device=gpu-0 as Unhealthy in pod ml/a: ECC errors"
  [[nodiscard]] std::string text() const;
};

/// None for a pod that has finished, since kubelet no longer updates its status.
[[nodiscard]] std::vector<UnhealthyReport> unhealthy_reports_of(const Fleet& fleet, const api::Pod& pod);

}  // namespace dray::fleet
