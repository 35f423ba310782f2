#pragma once

#include <optional>

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// The write that brings the node's condition GPUUnhealthy in line with its HealthReport; nothing if it is in line, or
/// if the report cannot be seen.
[[nodiscard]] std::optional<api::SetGpuHealth> plan_gpu_health(const fleet::Fleet& fleet, const api::Node& node,
                                                               Time now);

}  // namespace dray::plan
