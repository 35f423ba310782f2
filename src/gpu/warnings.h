#pragma once

// What is suspicious about a card, and no reason to take it out of service.

#include "gpu/health.h"

namespace dray::gpu {

/// How long a driver error that only warns is shown.
inline constexpr Duration error_warning_period = std::chrono::hours(24);

/// Sets the warnings that a sample gives. No message has a figure that changes from one sample to the next.
void update_warnings(HealthRecord& record, const Card& card, const HealthPolicy& policy);

/// Those of the latest sample, and one for each recent driver error.
[[nodiscard]] std::vector<api::HealthWarning> warnings_of(const HealthRecord& record, Time now);

}  // namespace dray::gpu
