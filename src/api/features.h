#pragma once

#include "api/kubernetes_version.h"

namespace dray::api {

/// The Kubernetes features through which dray can keep the scheduler away from a device.
struct Features {
  bool rules = false;             ///< The cluster serves DeviceTaintRules and honours device taints.
  bool slice_taints = false;      ///< The API server stores taints that are written into a slice.
  bool per_device_nodes = false;  ///< The API server stores perDeviceNodeSelection.
  int server_minor = 0;
  /// The scheduler has allocated a tainted device, so dray treats the features above as missing.
  bool scheduler_ignores_taints = false;

  [[nodiscard]] KubernetesVersion version() const { return KubernetesVersion(server_minor); }
  [[nodiscard]] bool need_scheduler_gates() const { return rules || slice_taints || per_device_nodes; }
  bool operator==(const Features&) const = default;
};

}  // namespace dray::api
