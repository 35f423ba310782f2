#pragma once

// Removing dray itself, and the records that only dray writes.

#include <optional>
#include <string>

#include "base/result.h"
#include "cli/cluster/cluster.h"

namespace dray::cli {

/// Deletes dray's own workloads, which have these labels, since a running controller or agent would put back what a
/// cleanup removes. The agents go last, since one that stops while it withholds a card leaves its node without GPUs.
[[nodiscard]] Result<> stop_dray(const Cluster& cluster, const std::string& ns, const std::string& labels,
                                 std::optional<Duration> timeout);

/// Deletes every object of a kind. A controller or an agent that is still running will write them again.
[[nodiscard]] Result<> remove_all(const Cluster& cluster, api::Kind kind);

/// Removes the agents' reports, the cards' histories and the nodes' condition for GPU health.
[[nodiscard]] Result<> remove_health_records(const Cluster& cluster, const Snapshot& snapshot);

}  // namespace dray::cli
