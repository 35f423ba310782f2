#pragma once

// Cordoning whole nodes, now or at a planned time.

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/input/node_targets.h"
#include "cli/write_options.h"
#include "plan/node/order_request.h"

namespace dray::cli {

/// A cordon or a drain of whole nodes.
struct NodeCommand {
  std::vector<std::string> nodes;
  plan::OrderRequest request;
  DryRun dry_run = DryRun::None;
};

/// The names of the targets. Fails if they are given by labels that no node has.
[[nodiscard]] Result<std::vector<std::string>> node_names_of(const Cluster& cluster, const NodeTargets& targets);

/// Finds the nodes and the user, and refuses a choice by labels for which the safety limit has no room.
[[nodiscard]] Result<NodeCommand> prepare_node_command(const Cluster& cluster, const NodeTargets& targets,
                                                       plan::OrderRequest request, DryRun dry_run);

/// Marks each node unschedulable, and prints a line for it.
[[nodiscard]] Result<> cordon_nodes(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline);

/// Records the command on each node, for the controller to start at the request's time.
[[nodiscard]] Result<> plan_for_later(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline);

}  // namespace dray::cli
