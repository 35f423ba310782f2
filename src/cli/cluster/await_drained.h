#pragma once

#include <string>
#include <vector>

#include "api/device_taint.h"
#include "base/result.h"
#include "cli/cluster/await_enforced.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"

namespace dray::cli {

/// Waits until the devices of the named DeviceTaints are released, and prints what happens to their holders, starting
/// with the `initial` ones. Returns the number of pods that are exempt and stay.
[[nodiscard]] Result<std::size_t> await_drained(const Cluster& cluster, const std::vector<std::string>& names,
                                                const std::vector<api::HolderStatus>& initial, NoDevices no_devices,
                                                const Deadline& deadline);

/// "pod ml/train-0 on n1/gpu-3: terminating"
[[nodiscard]] std::string holder_line(const api::HolderStatus& holder);

}  // namespace dray::cli
