#pragma once

#include <vector>

#include "plan/node_upgrade.h"

namespace dray::plan {

struct UpgradePlan {
  api::UpgradeStatus status;
  /// By node.
  api::Named<NodeTurn> turns;
};

/// What to report on a DriverUpgrade, and what to do to its nodes now.
///
/// A node is taken up in two moves: the status lists it, and only a stored status lets it be cordoned. Since that write
/// fails if the status has changed, an outdated view of the cluster cannot take up too many.
[[nodiscard]] UpgradePlan plan_upgrade(const fleet::Fleet& fleet, const api::Upgrade& upgrade, const Setbacks& setbacks,
                                       Time now);

/// The nodes that an upgrade is for: those that it selects and that have the driver, or are being given it.
[[nodiscard]] std::vector<const api::Node*> nodes_of(const UpgradeTarget& target);

/// Those of them that are yet to be taken up, with the fewest device pods first.
[[nodiscard]] std::vector<const api::Node*> queue_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes);

/// Why a node must be left alone for now; empty if it need not.
[[nodiscard]] std::string why_off_limits(const UpgradeTarget& target, const api::Node& node);

/// Undoes what an upgrade did to the node, if that upgrade is gone or aborted.
[[nodiscard]] std::vector<Write> plan_release(const fleet::Fleet& fleet, const api::Node& node);

/// The events that announce a change of status.
[[nodiscard]] std::vector<api::Event> events_for(const api::Upgrade& upgrade, const api::UpgradeStatus& status,
                                                 Time now);
[[nodiscard]] api::Event event_for(const api::Upgrade& upgrade, const std::string& node, const Eviction& eviction,
                                   Time now);

}  // namespace dray::plan
