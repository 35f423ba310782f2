#pragma once

// `dray drain node/NAME` evicts the pods itself, so that it works without a controller.

#include "api/upgrade.h"
#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_cordon.h"

namespace dray::cli {

/// Refuses a --driver that neither the vendor table nor the cluster knows.
[[nodiscard]] Result<> check_drained_drivers(const Cluster& cluster, const api::NodeDrainRules& rules);

/// Evicts the device pods of nodes that are already cordoned, and returns once their devices are released.
[[nodiscard]] Result<> drain_nodes(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline);

/// Prints whom a drain that starts later would hit.
[[nodiscard]] Result<> preview_planned_drain(const Cluster& cluster, const NodeCommand& command,
                                             const Deadline& deadline);

}  // namespace dray::cli
