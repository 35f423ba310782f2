#pragma once

// Keeps a node's DeviceTaints in step with the health of its cards.

#include <span>

#include "api/write.h"
#include "gpu/health.h"

namespace dray::gpu {

/// The label selector of the DeviceTaints that a node's agent has made.
[[nodiscard]] std::string agent_taint_selector(std::string_view node);

/// Whether a DeviceTaint selects this node or is owned by it. Another node's agent could forge the label, but not
/// these.
[[nodiscard]] bool is_about_node(const api::DeviceTaint& taint, std::string_view node);

/// Copies into `records` the faults that only the taints' annotations hold, as when health.json has been lost.
void restore_faults(HealthRecords& records, std::span<const api::DeviceTaint> taints);

/// The writes that give each faulty card a DeviceTaint, and take it from each healthy one.
/// `taints` must be current: a fault whose taint has gone was cleared by a person, and is removed from `records`.
/// With effect None no taint is made.
[[nodiscard]] std::vector<api::Write> plan_health_taints(HealthRecords& records,
                                                         std::span<const api::DeviceTaint> taints,
                                                         const api::Meta& node, api::Effect effect);

}  // namespace dray::gpu
