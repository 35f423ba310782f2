#pragma once

// Deleting dray's resources, and waiting until the rules, overlays and node taints that enforced them are gone too.

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/input/snapshot.h"
#include "cli/write_options.h"

namespace dray::cli {

/// "DeviceTaint/x (KEY:EFFECT, by USER: REASON)"
[[nodiscard]] std::string summary_of(const api::DeviceTaint& taint);

/// Removes an object from the cluster, unless this is a dry run, and from the snapshot. Prints a line that calls it
/// `summary`.
[[nodiscard]] Result<> remove_object(const Cluster& cluster, Snapshot& snapshot, const api::Remove& write,
                                     std::string_view summary, DryRun dry_run);

/// Calls `remove_object` for each taint, and names the pods that its drain will now not evict.
[[nodiscard]] Result<> remove_taints(const Cluster& cluster, Snapshot& snapshot,
                                     const std::vector<api::DeviceTaint>& taints, DryRun dry_run);

/// Who deletes the rules, overlays and node taints that a deleted DeviceTaint or patch leaves behind.
enum class RemovedBy : std::uint8_t {
  /// The command line steps in only if no controller is running.
  Controller,
  CommandLine,
};

/// Waits until nothing is left of the DeviceTaints and patches that have been deleted, and returns the fleet as it is
/// then.
[[nodiscard]] Result<Snapshot> await_removal(const Cluster& cluster, RemovedBy removed_by, const Deadline& deadline);

/// Sends the writes that undo leftovers. It stops without an error at one that is out of date.
[[nodiscard]] Result<> perform_removals(const Cluster& cluster, const std::vector<api::Write>& writes);

/// Waits until the agents have handed back the cards that they are no longer to withhold. Warns of those that do not
/// answer. If `only_on` names nodes, it waits only for theirs.
[[nodiscard]] Result<> await_hand_back(const Cluster& cluster, Snapshot& snapshot, const std::set<std::string>& only_on,
                                       const Deadline& deadline);

}  // namespace dray::cli
