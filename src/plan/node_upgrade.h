#pragma once

// One node's way through an upgrade. Its whole state is in the cluster, so each turn starts from what is there.

#include "plan/node_drain.h"
#include "plan/upgrade_target.h"
#include "plan/write.h"

namespace dray::plan {

struct NodeTurn {
  api::NodeProgress progress;
  /// It waits for a budget or a person.
  bool is_blocked = false;
  std::vector<Write> writes;
  std::vector<Eviction> evictions;
};

/// For a node that has this upgrade's record, or none yet.
[[nodiscard]] NodeTurn plan_node_upgrade(const UpgradeTarget& target, const api::Node& node, const Setbacks& setbacks,
                                         Time now);

/// Whom the upgrade would evict from a node, and who would be in its way. The operands are neither.
[[nodiscard]] NodeDrain drain_for(const UpgradeTarget& target, const api::Node& node, const Setbacks& setbacks,
                                  Time now);

}  // namespace dray::plan
