#pragma once

// Ending repairs from the command line, which needs no controller.

#include <vector>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"

namespace dray::cli {

[[nodiscard]] Result<> abort_repair(const Cluster& cluster, const api::Repair& repair, DryRun dry_run,
                                    const Deadline& deadline);

/// Deletes every DeviceRepair, also from the snapshot. Returns the taints that keep the cards closed which they, or
/// earlier repairs, have left in doubt.
[[nodiscard]] Result<std::vector<api::DeviceTaint>> remove_repairs(const Cluster& cluster, Snapshot& snapshot,
                                                                   DryRun dry_run);

/// Cordons the nodes of these taints' cards as kubectl would, since no taint of dray's can outlast dray.
[[nodiscard]] Result<> cordon_nodes_of_bad_cards(const Cluster& cluster, const std::vector<api::DeviceTaint>& taints,
                                                 const Deadline& deadline);

void note_card_stays_closed(const api::DeviceTaint& taint);

}  // namespace dray::cli
