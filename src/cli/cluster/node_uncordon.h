#pragma once

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/input/node_targets.h"
#include "cli/write_options.h"

namespace dray::cli {

struct NodeUncordon {
  NodeTargets targets;
  /// Call off the plans, and leave what is in force.
  bool only_plans = false;
  DryRun dry_run = DryRun::None;
};

/// Lifts dray's cordons from the nodes. If none of them has one, it calls off what is planned for them.
[[nodiscard]] Result<> uncordon_nodes(const Cluster& cluster, const NodeUncordon& command, const Deadline& deadline);

}  // namespace dray::cli
