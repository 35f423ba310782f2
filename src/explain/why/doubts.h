#pragma once

// When dray may not say that devices are not the obstacle.

#include <string>

#include "api/object.h"

namespace dray::explain {

/// Why devices may be the obstacle although the pod fits by the rules that dray checks; empty if they cannot be.
[[nodiscard]] std::string doubt_about_fit(const api::Pod& pod);

/// Whether the pod may lack devices even on a node that has enough for it alone.
[[nodiscard]] bool may_lack_devices_anyway(const api::Pod& pod);

}  // namespace dray::explain
