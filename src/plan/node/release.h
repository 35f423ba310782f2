#pragma once

#include <vector>

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// Undoes what an upgrade or a repair did to the node, if that is gone, aborted or over.
[[nodiscard]] std::vector<api::Write> plan_release(const fleet::Fleet& fleet, const api::Node& node);

}  // namespace dray::plan
