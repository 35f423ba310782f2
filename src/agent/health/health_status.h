#pragma once

// The cards of a HealthReport.

#include "gpu/health.h"

namespace dray::agent {

/// Every card that the node has or should have, with what was last seen of it.
[[nodiscard]] std::vector<api::CardHealth> card_health_of(const gpu::HealthRecords& records, Time now);

/// Whether the stored status should be replaced. A count that can rise many times a second is worth that only when it
/// has reached another power of ten.
[[nodiscard]] bool is_worth_writing(api::HealthReportStatus stored, api::HealthReportStatus wanted);

}  // namespace dray::agent
