#pragma once

#include <vector>

#include "plan/drain/drain.h"

namespace dray::plan {

/// The events that announce a change of status.
[[nodiscard]] std::vector<api::Event> events_for(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                                 const api::DeviceTaintStatus& status, Time now);

[[nodiscard]] std::vector<api::Event> events_for(const api::Patch& patch, const api::PatchStatus& status, Time now);

/// Why a pod must leave this device, to follow "because".
[[nodiscard]] std::string eviction_cause(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                         const api::DeviceKey& key);

/// The event that tells a pod's owner why the pod was evicted.
[[nodiscard]] api::Event event_for(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                   const api::Eviction& eviction, Time now);

}  // namespace dray::plan
