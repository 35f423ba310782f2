#pragma once

// `dray drain node/NAME` evicts the pods itself, so that it works without a controller.

#include <string>
#include <vector>

#include "api/labels.h"
#include "api/upgrade.h"
#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/write_options.h"

namespace dray::cli {

struct NodeDrain {
  std::vector<std::string> nodes;
  api::NodeDrainRules rules;
  /// Evict only the device pods with these labels.
  api::LabelSelector pod_selector;
  DryRun dry_run = DryRun::None;
};

/// Refuses a --driver that neither the vendor table nor the cluster knows.
[[nodiscard]] Result<> check_drained_drivers(const Cluster& cluster, const api::NodeDrainRules& rules);

/// Evicts the device pods of nodes that are already cordoned, and returns once their devices are released.
[[nodiscard]] Result<> drain_nodes(const Cluster& cluster, const NodeDrain& command, const Deadline& deadline);

}  // namespace dray::cli
