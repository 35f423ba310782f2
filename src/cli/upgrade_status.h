#pragma once

#include "cli/await.h"

namespace dray::cli {

/// "DriverUpgrade/NAME"
[[nodiscard]] std::string title_of(const api::Upgrade& upgrade);

[[nodiscard]] Result<api::Upgrade> read_upgrade(const Cluster& cluster, const std::string& name);

/// One upgrade, or with an empty name all.
[[nodiscard]] Result<> print_upgrades(const Cluster& cluster, const std::string& name, Format format);

/// Returns the upgrade once a controller has reported on its present spec.
[[nodiscard]] Result<api::Upgrade> await_answer(const Cluster& cluster, const std::string& name,
                                                const Deadline& deadline);

/// Prints progress until the upgrade is complete. Fails if it halts, or is aborted or removed.
[[nodiscard]] Result<> follow_upgrade(const Cluster& cluster, const std::string& name, const Deadline& deadline);

}  // namespace dray::cli
