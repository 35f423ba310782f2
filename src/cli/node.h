#pragma once

#include <functional>

#include "cli/await.h"

namespace dray::cli {

/// Applies a change to the node as it is now, again after a conflict or an outage. Returns the node as it was before.
[[nodiscard]] Result<api::Node> edit_node(const Cluster& cluster, const std::string& name, DryRun dry_run,
                                          const Deadline& deadline, const std::function<Result<>(api::Node&)>& change);

/// Evicts the device pods of a node that is cordoned, and returns once their devices are released.
[[nodiscard]] Result<> drain_node(const Cluster& cluster, const std::string& name, const Options& options,
                                  const Deadline& deadline);

/// Undoes what upgrades have done to nodes: one upgrade, or with an empty name all, and then dray's other cordons too.
/// Returns how many nodes that was.
[[nodiscard]] Result<std::size_t> restore_nodes(const Cluster& cluster, const std::string& upgrade, DryRun dry_run,
                                                const Deadline& deadline);

}  // namespace dray::cli
