#pragma once

#include "base/result.h"
#include "cli/input/global_flags.h"
#include "cli/input/selection.h"
#include "cli/output/format.h"

namespace dray::cli {

/// For `dray get --watch`: prints the devices, and each again when it changes, until nobody reads the output.
[[nodiscard]] Result<> watch_devices(const GlobalFlags& global, const DeviceFilter& filter, ListStyle style);

}  // namespace dray::cli
