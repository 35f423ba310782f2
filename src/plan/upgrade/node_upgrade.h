#pragma once

// The upgrade of one node: the list of steps that a NodeOperation takes it through.

#include "plan/drain/drain.h"
#include "plan/node/operation.h"
#include "plan/upgrade/target.h"

namespace dray::plan {

/// What to do now to a node that the upgrade owns, or is to start on.
[[nodiscard]] NodePlan plan_node_upgrade(const UpgradeTarget& target, const api::Node& node,
                                         const EvictionRefusals& refusals, Time now);

/// Whether the upgrade has done nothing to its node that it must finish: the node has its old driver, and waits for
/// pods that have not been evicted.
[[nodiscard]] bool only_waits(const UpgradeTarget& target, const api::Node& node, Time now);

/// The pods that the upgrade would evict from a node, and those that would be in its way. Operands are neither.
[[nodiscard]] Drain drain_for(const UpgradeTarget& target, const api::Node& node, const EvictionRefusals& refusals,
                              Time now, std::set<const api::Pod*> evicted_before = {});

}  // namespace dray::plan
