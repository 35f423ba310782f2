#pragma once

#include <span>
#include <vector>

#include "cli/cluster.h"

namespace dray::cli {

/// Who is on the devices of these taints, and what would hold each if they were NoExecute. Each once.
[[nodiscard]] std::vector<api::Occupant> occupants_of(const Survey& survey, std::span<const plan::Marking> markings);

/// Names each device, pod and budget that these markings would affect.
void print_preview(Survey survey, std::span<const plan::Marking> markings);

/// Adds to the refusal of an empty target the pods that a stock rule, which takes it for all devices, would have hit.
[[nodiscard]] Error with_pods_at_risk(Error refusal, const Options& options);

}  // namespace dray::cli
