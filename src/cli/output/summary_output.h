#pragma once

// What `dray summary` prints.

#include <span>

#include "cli/input/snapshot.h"
#include "cli/output/format.h"
#include "explain/summary.h"
#include "fleet/group_key.h"

namespace dray::cli {

/// The rows and the total are of GPUs, and other devices follow apart, by driver. If there is no GPU, the rows are of
/// those other devices.
void print_summary_table(const Snapshot& snapshot, const explain::Summary& summary, std::span<const fleet::GroupKey> by,
                         ListStyle style);

void print_summary_json(const Snapshot& snapshot, const explain::Summary& summary, std::span<const fleet::GroupKey> by,
                        Format format);

/// Idle GPUs are counted by namespace and in -o wide, once any agent reports on them. A terminal also gets the column
/// whenever a GPU is idle.
[[nodiscard]] bool shows_idle_column(const Snapshot& snapshot, const explain::Summary& summary,
                                     std::span<const fleet::GroupKey> by, ListStyle style);

}  // namespace dray::cli
