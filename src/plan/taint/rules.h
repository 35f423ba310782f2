#pragma once

#include <string>
#include <vector>

#include "api/write.h"
#include "plan/context.h"

namespace dray::plan {

/// The taint as Kubernetes gets to see it. Always NoSchedule: the stock controller would evict past budgets.
[[nodiscard]] api::Taint as_enforced(const api::DeviceTaint& taint);

/// The writes that bring a DeviceTaint's rules in line with it, or remove them if it is gone. New rules come before
/// removals, so that a device which stays selected is never uncovered.
[[nodiscard]] std::vector<api::Write> plan_rules(const Context& context, const std::string& taint_name);

/// Whether existing rules put the taint on all of these devices.
[[nodiscard]] bool rules_cover(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                               std::span<const fleet::Device> devices);

}  // namespace dray::plan
