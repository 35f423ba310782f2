#pragma once

// Saying what a command leaves out: dray does not list or cordon the GPUs behind a device plugin.

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/input/snapshot.h"
#include "fleet/target.h"

namespace dray::cli {

/// Names the nodes whose GPUs a query would have covered if they were not behind a device plugin.
void note_plugin_nodes(const Snapshot& snapshot, const fleet::Query& query = {});
/// Warns if a device plugin on the device's node may hand out the same card.
void warn_if_offered_twice(const Snapshot& snapshot, const fleet::Device& device);
/// For a taint by node or by node labels: warns of each such node whose GPUs it leaves in service.
void warn_of_untainted_nodes(const Snapshot& snapshot, const fleet::Query& query);
/// For a drain by node or by node labels: fails if pods on such a node hold GPUs through a device plugin.
[[nodiscard]] Result<> check_no_busy_plugin_node(const Snapshot& snapshot, const fleet::Query& query);

}  // namespace dray::cli
