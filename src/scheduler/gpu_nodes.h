#pragma once

#include "fleet/fleet.h"

namespace dray::scheduler {

/// Whether dray has seen nodes, and none has a GPU's device, resource, label or taint, as when a pool is scaled to
/// zero.
[[nodiscard]] bool lacks_gpu_nodes(const fleet::Fleet& fleet);

}  // namespace dray::scheduler
