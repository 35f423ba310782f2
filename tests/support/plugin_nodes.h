#pragma once

// Small objects for scenarios with GPUs behind a device plugin.

#include <string>

#include "api/object.h"

namespace dray::test {

inline constexpr const char* gpu_resource = "nvidia.com/gpu";

/// A node with so many healthy H100s behind NVIDIA's plugin, and the labels of its feature discovery.
[[nodiscard]] api::Node plugin_node(const std::string& name, int cards);
/// The node, with this capacity of a resource. All of it is allocatable, other than `unhealthy`.
[[nodiscard]] api::Node offering(api::Node node, const std::string& resource, int capacity, int unhealthy = 0);

/// A running pod of ReplicaSet "app" in namespace "ml", whose container "main" has devices from a plugin.
[[nodiscard]] api::Pod plugin_pod(const std::string& name, const std::string& node, int count = 1,
                                  const std::string& resource = gpu_resource);

/// What an agent reports of so many whole cards: GPU-NODE-0 at 0000:10:00.0, GPU-NODE-1 at 0000:11:00.0, and so on.
[[nodiscard]] api::PluginReport plugin_report(const std::string& node, int cards);
/// The status that an agent writes once it has acted on the report's spec.
[[nodiscard]] api::PluginReportStatus after_orders(const api::PluginReport& report);

}  // namespace dray::test
