#pragma once

// Cordoning nodes, and undoing what dray has done to them.

#include <functional>
#include <string>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/input/node_targets.h"
#include "cli/write_options.h"

namespace dray::cli {

/// The owner recorded for a cordon that was set from a driver pod. Such a cordon never takes over another owner's, and
/// an uncordon from a driver pod lifts no other.
inline constexpr const char* driver_pod_owner = "the driver's pod";

/// Applies a change to the node as it is now, again after a conflict or an outage. Returns the node as it was before.
[[nodiscard]] Result<api::Node> edit_node(const Cluster& cluster, const std::string& name, DryRun dry_run,
                                          const Deadline& deadline, const std::function<Result<>(api::Node&)>& change);

struct NodeCordon {
  NodeTargets nodes;
  std::string reason;
  /// Also annotate the nodes as being drained, for other drains to take into account.
  bool is_for_drain = false;
  DryRun dry_run = DryRun::None;
};

/// Marks each node unschedulable, and prints a line for it.
[[nodiscard]] Result<> cordon_nodes(const Cluster& cluster, const NodeCordon& cordon, const Deadline& deadline);

/// Undoes what the named upgrade has done to nodes. With an empty name it undoes all upgrades, and dray's other node
/// cordons too. Returns the number of nodes that it changed.
[[nodiscard]] Result<std::size_t> restore_nodes(const Cluster& cluster, const std::string& upgrade, DryRun dry_run,
                                                const Deadline& deadline);

}  // namespace dray::cli
