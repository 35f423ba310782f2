#pragma once

// The pools of the GPUs behind device plugins: one for each resource of a node. Their devices are named if the node's
// agent reports them. Otherwise they are anonymous: they have no ID, and only stand for the Node's counts.

#include <string>
#include <vector>

#include "fleet/device_plugins.h"
#include "fleet/pool.h"

namespace dray::fleet {

/// What a node's plugin pools are made from.
struct PluginSources {
  std::string node_name;
  /// Null if the Node has not been read.
  const api::Node* node = nullptr;
  /// Null if the node has no agent.
  PluginReportPtr report;
  /// The requests of the pods that have not finished there.
  std::vector<PluginRequest> requests;
  /// The node's plugin devices in the status of DeviceTaints.
  std::vector<api::DeviceIdentity> listed_by_taints;
};

/// The pools are built together, since one card may have partitions in several of them.
[[nodiscard]] std::vector<Pool> assemble_plugin_pools(const PluginSources& sources);

}  // namespace dray::fleet
