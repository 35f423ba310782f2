#pragma once

#include "api/health_report.h"

namespace dray::plan {

/// The known facts, brought up to date with an agent's. What the agent does not say stays, since a lost card says
/// nothing. A count of driver errors never falls, since an agent that has restarted may count from zero.
[[nodiscard]] api::CardFacts updated_facts(api::CardFacts known, const api::CardFacts& reported);

}  // namespace dray::plan
