#pragma once

// Finding, printing and following DeviceRepairs.

#include <string>
#include <vector>

#include "api/repair.h"
#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/output/format.h"

namespace dray::cli {

/// The repair with this name, or those of the card whose ID starts so, or those on node/NAME; all for an empty text.
/// The oldest first. Fails if a text names none.
[[nodiscard]] Result<std::vector<api::Repair>> find_repairs(const Cluster& cluster, const std::string& text);

void print_repairs(const Cluster& cluster, const std::vector<api::Repair>& repairs, Format format);

/// Returns the repair once a controller has reported on its present spec.
[[nodiscard]] Result<api::Repair> await_repair_status(const Cluster& cluster, const std::string& name,
                                                      const Deadline& deadline);

/// Prints each step until the repair is complete. Fails unless the card is repaired.
[[nodiscard]] Result<> follow_repair(const Cluster& cluster, const std::string& name, const Deadline& deadline);

/// "Drain: pod ml/train-0: terminating"
[[nodiscard]] std::string progress_of(const api::Repair& repair);

}  // namespace dray::cli
