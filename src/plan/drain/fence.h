#pragma once

// The scheduler lets a new pod join a claim that is already allocated, whatever the taints of its device. So while a
// shared claim's pods leave, a NoSchedule taint on their node, the fence, keeps the replacements from joining.

#include <vector>

#include "api/core.h"
#include "api/write.h"

namespace dray::plan {

[[nodiscard]] bool is_fenced(const api::Node& node);

/// Whether the fence would keep pods like this one off a node.
[[nodiscard]] bool respects_fence(const api::Pod& pod);

/// At most one write, which leaves the node's other taints as they are.
[[nodiscard]] std::vector<api::Write> plan_fence(const api::Node& node, bool wanted);

}  // namespace dray::plan
