#pragma once

// Which nodes an upgrade is for, and in which order it starts on them.

#include <string>
#include <vector>

#include "plan/upgrade/target.h"

namespace dray::plan {

/// The nodes that an upgrade is for: those that it selects and that have the driver, or are being given it.
[[nodiscard]] std::vector<const api::Node*> nodes_of(const UpgradeTarget& target);

/// Those of `nodes` that the upgrade has yet to start on, with the fewest device pods first.
[[nodiscard]] std::vector<const api::Node*> queue_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes);

/// Why the upgrade must leave a node alone for now; empty if it may start on it.
[[nodiscard]] std::string why_off_limits(const UpgradeTarget& target, const api::Node& node);

}  // namespace dray::plan
