#pragma once

#include "api/upgrade.h"
#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/output/format.h"

namespace dray::cli {

/// "DriverUpgrade/NAME"
[[nodiscard]] std::string upgrade_title(const api::Upgrade& upgrade);

[[nodiscard]] Result<api::Upgrade> read_upgrade(const Cluster& cluster, const std::string& name);

/// Prints the status of the named upgrade or, with an empty name, of all upgrades.
[[nodiscard]] Result<> print_upgrades(const Cluster& cluster, const std::string& name, Format format);

/// Returns the upgrade once a controller has reported on its present spec.
[[nodiscard]] Result<api::Upgrade> await_upgrade_status(const Cluster& cluster, const std::string& name,
                                                        const Deadline& deadline);

/// Prints progress until the upgrade is complete. Fails if it halts, or is aborted or removed.
[[nodiscard]] Result<> follow_upgrade(const Cluster& cluster, const std::string& name, const Deadline& deadline);

}  // namespace dray::cli
