#pragma once

// Which nodes an upgrade is for, and in which order it starts on them.

#include <set>
#include <string>
#include <vector>

#include "plan/upgrade/target.h"

namespace dray::plan {

/// The nodes that an upgrade is for: those that it selects and that have the driver, or are being given it.
[[nodiscard]] std::vector<const api::Node*> nodes_of(const UpgradeTarget& target);

/// Nodes that are best upgraded at the same time, since gangs span them. Any other node is a batch by itself.
struct Batch {
  std::vector<const api::Node*> nodes;
  /// The gangs that have device pods on more than one of the nodes.
  std::set<fleet::Gang> gangs;
};

/// Those of `nodes` that the upgrade has yet to start on. Single nodes come first, so that a gang's new pods find nodes
/// that are done; then the fewest device pods.
[[nodiscard]] std::vector<Batch> batches_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes);
/// The nodes of those batches, in order.
[[nodiscard]] std::vector<const api::Node*> queue_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes);

/// Why the upgrade must leave a node alone for now; empty if it may start on it.
[[nodiscard]] std::string why_off_limits(const UpgradeTarget& target, const api::Node& node);

}  // namespace dray::plan
