#pragma once

// Waiting until the status of dray's resources shows that the controller has acted on them.

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"

namespace dray::cli {

/// A working controller answers well within this time.
inline constexpr Duration controller_response_time = std::chrono::seconds(4);
inline constexpr std::string_view how_to_start_controller = "start one with: dray controller";

/// What it means if a resource selects no device.
enum class NoDevices : bool { IsAFailure, IsAccepted };

/// Returns the DeviceTaints or patches as they are once all are in force. Fails as soon as it is clear that one of
/// them will not be.
template <class Resource>
[[nodiscard]] Result<std::vector<Resource>> await_enforced(const Cluster& cluster,
                                                           const std::vector<std::string>& names,
                                                           const Deadline& deadline,
                                                           NoDevices no_devices = NoDevices::IsAFailure);

}  // namespace dray::cli
