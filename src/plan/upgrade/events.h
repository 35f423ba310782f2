#pragma once

#include <string>
#include <vector>

#include "api/write.h"

namespace dray::plan {

/// The events that announce a change of status.
[[nodiscard]] std::vector<api::Event> events_for(const api::Upgrade& upgrade, const api::UpgradeStatus& status,
                                                 Time now);
/// The event that tells a pod's owner why the upgrade evicted it.
[[nodiscard]] api::Event event_for(const api::Upgrade& upgrade, const std::string& node, const api::Eviction& eviction,
                                   Time now);

}  // namespace dray::plan
