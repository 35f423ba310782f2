#pragma once

// Keeps a node's DeviceTaints in step with the health of its cards.

#include <span>

#include "gpu/health.h"
#include "plan/write.h"

namespace dray::gpu {

/// The label selector of the DeviceTaints that a node's agent has made.
[[nodiscard]] std::string taints_of_agent(std::string_view node);

/// Another node's agent could use that label too, but can neither select this node nor name it as the owner.
[[nodiscard]] bool is_about_node(const api::DeviceTaint& taint, std::string_view node);

/// Takes over the ailments that only the taints know of, as after the loss of the agent's files.
void adopt(HealthRecords& records, std::span<const api::DeviceTaint> taints);

/// `taints` must be current: an ailment whose taint has gone was ended by a person, and is forgotten.
/// With effect None no taint is made.
[[nodiscard]] std::vector<plan::Write> plan_health_taints(HealthRecords& records,
                                                          std::span<const api::DeviceTaint> taints,
                                                          const api::Meta& node, api::Effect effect);

}  // namespace dray::gpu
