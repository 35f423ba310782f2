#pragma once

// The CRDs for health, histories and repairs are missing from a cluster that has an older release of dray, or none.

#include <set>
#include <span>
#include <string>

#include "cli/cluster/cluster.h"
#include "cli/input/snapshot.h"

namespace dray::cli {

[[nodiscard]] bool lacks_crd(const Cluster& cluster, api::Kind kind);

/// "the cluster has no CRD cardhistories.dray.dev"
[[nodiscard]] std::string no_crd_for(api::Kind kind);

struct HistorySnapshot {
  Snapshot snapshot;
  /// Those of HealthReport and CardHistory that the cluster does not serve. Files do not tell.
  std::set<api::Kind> missing_crds;
};

/// As `read_snapshot`, with the HealthReports and CardHistories besides these kinds.
[[nodiscard]] Result<HistorySnapshot> read_with_histories(const GlobalFlags& global, std::span<const std::string> from,
                                                          std::span<const api::Kind> kinds);

}  // namespace dray::cli
