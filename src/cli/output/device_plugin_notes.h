#pragma once

// Saying what dray cannot see or do behind a device plugin, above all on a node without its agent.

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/input/snapshot.h"
#include "fleet/target.h"

namespace dray::cli {

/// Names the nodes whose GPUs a query leaves out only because its class, CEL or driver is one of DRA.
void note_filtered_plugin_nodes(const Snapshot& snapshot, const fleet::Query& query);

/// Names the nodes on which no DeviceTaint selects a GPU, since they have no agent.
void note_untaintable_nodes(const Snapshot& snapshot, const fleet::Query& query = {});

/// Explains the names of anonymous devices, if there are any among these.
void note_anonymous_devices(std::span<const fleet::DeviceView> views);

/// Fails if the query names a card behind a device plugin that its node's agent cannot withhold.
[[nodiscard]] Result<> check_can_withhold(const Snapshot& snapshot, const fleet::Query& query,
                                          std::span<const fleet::Device> devices);

/// Warns if a device plugin on the device's node may hand out the same card.
void warn_if_offered_twice(const Snapshot& snapshot, const fleet::Device& device);
/// For a taint by node or by node labels: warns of each such node whose GPUs it leaves in service.
void warn_of_untainted_nodes(const Snapshot& snapshot, const fleet::Query& query);
/// For a drain by node or by node labels: fails if pods on such a node hold GPUs through a device plugin.
[[nodiscard]] Result<> check_no_busy_plugin_node(const Snapshot& snapshot, const fleet::Query& query);

}  // namespace dray::cli
