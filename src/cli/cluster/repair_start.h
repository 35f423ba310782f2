#pragma once

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/input/repair_flags.h"

namespace dray::cli {

/// The ID of the one card that a target names.
[[nodiscard]] Result<std::string> id_of_card(const Cluster& cluster, const std::string& target);

/// Creates a DeviceRepair for the card, or amends the one that is under way, and says what it will do. It changes
/// nothing if the repair would be refused by the agent, or would meet a pod that it may not evict. Returns its name.
[[nodiscard]] Result<std::string> start_repair(const Cluster& cluster, const std::string& target,
                                               const RepairFlags& flags, const WriteOptions& write,
                                               const Deadline& deadline);

}  // namespace dray::cli
