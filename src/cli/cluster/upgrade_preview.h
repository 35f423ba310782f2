#pragma once

#include "api/upgrade.h"
#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/write_options.h"

namespace dray::cli {

/// Before an upgrade is created: refuses what the controller would refuse, and warns of what would hold the upgrade up
/// or weaken its validation. For a dry run, also prints what would happen on each node.
[[nodiscard]] Result<> preview_upgrade(const Cluster& cluster, const api::Upgrade& upgrade, const WriteOptions& write,
                                       const Deadline& deadline);

}  // namespace dray::cli
