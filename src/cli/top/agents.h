#pragma once

#include "cli/top/fleet_usage.h"
#include "fleet/fleet.h"
#include "kube/client.h"

namespace dray::cli {

/// Asks the agents of these nodes, through the API server and many at once. Each has `timeout` to answer.
/// Fails only if the user may ask none of them.
[[nodiscard]] Result<FleetUsage> ask_agents(kube::Client& client, const fleet::Fleet& fleet,
                                            const api::Named<GpuNode>& nodes, Duration timeout);

}  // namespace dray::cli
