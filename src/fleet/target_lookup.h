#pragma once

#include <vector>

#include "fleet/target.h"

namespace dray::fleet {

/// A selector for each of the query's targets or, if it has none, for its driver and node labels. Fails on a target
/// that is ambiguous or matches nothing. The query's class and expressions are left for the caller to add.
[[nodiscard]] Result<std::vector<api::DeviceSelector>> selectors_for(const Fleet& fleet, const Query& query);

}  // namespace dray::fleet
