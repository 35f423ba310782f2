#pragma once

// What the commands say of GPUs that are held and do nothing.

#include <span>

#include "cli/input/snapshot.h"
#include "cli/output/format.h"

namespace dray::cli {

/// The table of `dray get --idle`.
void print_idle_table(const Snapshot& snapshot, std::span<const fleet::DeviceView> views, ListStyle style);

/// Says of which held GPUs dray cannot tell whether they are idle, and why.
void note_unknown_activity(std::span<const fleet::DeviceView> views);

/// Says so if no agent reports at all, or if some agent reports a GPU only after it has been idle for longer than this.
void note_idle_delay(const Snapshot& snapshot, Duration idle_for);

}  // namespace dray::cli
