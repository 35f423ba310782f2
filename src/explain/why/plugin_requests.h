#pragma once

// What `dray why` says of a pod's requests to device plugins. The scheduler goes by counts alone there.

#include <span>
#include <vector>

#include "explain/why/funnel.h"
#include "fleet/device_plugins.h"
#include "scheduler/node_filter.h"

namespace dray::explain {

/// Whether the pod has a limit such as nvidia.com/gpu.
[[nodiscard]] bool asks_for_gpus(const api::Pod& pod);

/// The pod's requests for accelerators that a device plugin offers on some node.
[[nodiscard]] std::vector<fleet::PluginRequest> requests_to_plugins(const fleet::Fleet& fleet, const api::Pod& pod);

[[nodiscard]] Funnel funnel_of(const fleet::PluginRequest& request, const fleet::Fleet& fleet,
                               const scheduler::NodeFilter& filter);

/// An obstacle for each request that is larger than any node, unless DRA may serve it.
[[nodiscard]] std::vector<scheduler::Obstacle> plugin_shortages(std::span<const fleet::PluginRequest> requests,
                                                                const fleet::Fleet& fleet,
                                                                std::span<const scheduler::PendingClaim> claims);

/// Says what has become of the devices that a node has, and that the pod cannot get: who holds them, and which are
/// unhealthy or withheld. Empty if the failure is not about GPUs behind a plugin.
[[nodiscard]] std::vector<scheduler::Obstacle> plugin_obstacles(const scheduler::FilterFailure& failure,
                                                                const fleet::Fleet& fleet, const std::string& node);

}  // namespace dray::explain
