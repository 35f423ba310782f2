#pragma once

#include <filesystem>

#include "base/result.h"
#include "gpu/container_devices.h"
#include "kubelet/device_plugin.h"

namespace dray::kubelet {

/// The devices of the node's containers. Kubelet leaves out init containers, and claims that no container mentions.
[[nodiscard]] Result<std::vector<gpu::ContainerDevice>> list_container_devices(const std::filesystem::path& socket);

/// The names of the pods that kubelet knows. A kubelet that has just started learns of each as it admits it again.
[[nodiscard]] Result<std::vector<std::string>> list_pod_names(const std::filesystem::path& socket);

/// By resource: the devices that kubelet considers healthy now.
[[nodiscard]] Result<api::Named<HealthyDevices>> list_allocatable(const std::filesystem::path& socket);

}  // namespace dray::kubelet
