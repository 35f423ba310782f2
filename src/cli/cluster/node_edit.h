#pragma once

// Editing nodes, and undoing what dray has done to them.

#include <functional>
#include <string>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/write_options.h"

namespace dray::cli {

/// If there is no such node, the error suggests one.
[[nodiscard]] Result<api::Node> read_node(const Cluster& cluster, const std::string& name);

/// Applies a change to the node as it is now, again after a conflict or an outage. Returns the node as it was before.
[[nodiscard]] Result<api::Node> edit_node(const Cluster& cluster, const std::string& name, DryRun dry_run,
                                          const Deadline& deadline, const std::function<Result<>(api::Node&)>& change);

/// Undoes what one upgrade or repair has done to nodes. With nothing it undoes all of them, and dray's other node
/// cordons and plans too. Returns the number of nodes that it changed.
[[nodiscard]] Result<std::size_t> restore_nodes(const Cluster& cluster, const std::optional<api::ObjectId>& operation,
                                                DryRun dry_run, const Deadline& deadline);

}  // namespace dray::cli
