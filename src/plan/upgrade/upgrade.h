#pragma once

#include <vector>

#include "plan/limit.h"
#include "plan/upgrade/events.h"
#include "plan/upgrade/node_upgrade.h"
#include "plan/upgrade/queue.h"

namespace dray::plan {

struct UpgradeFailures {
  const WriteErrors<std::string>& nodes;
  const EvictionRefusals& evictions;
};

struct UpgradePlan {
  api::UpgradeStatus status;
  /// The plan for each node that is being upgraded, by its name.
  api::Named<NodePlan> nodes;
};

/// What to report on a DriverUpgrade, and what to do to its nodes now. The upgrade starts on a node in two moves: the
/// status lists the node, and only once that status is stored is the node cordoned. That write fails if the status has
/// changed, so an outdated view of the cluster cannot start on too many nodes. The cards of the nodes that it starts on
/// are added to `unavailable_cards`.
[[nodiscard]] UpgradePlan plan_upgrade(const fleet::Fleet& fleet, const api::Upgrade& upgrade,
                                       UnavailableCards& unavailable_cards, const UpgradeFailures& failures, Time now);

}  // namespace dray::plan
