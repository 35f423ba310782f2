#pragma once

// What the steps of both upgrades and repairs wait for.

#include <span>

#include "plan/drain/drain.h"
#include "plan/node/operation.h"
#include "plan/recovery/driver_taints.h"

namespace dray::plan {

/// `what` follows the pod's name: "to stop".
[[nodiscard]] StepResult wait_for_pod(const api::Pod& pod, std::string_view what);

/// Done once each of the DaemonSets has a ready pod on the node.
[[nodiscard]] StepResult wait_for_daemon_sets(const fleet::Fleet& fleet, const api::Node& node,
                                              const std::set<api::ObjectRef>& daemon_sets);

/// Adds the holder's pod and budget to a result, for the status.
[[nodiscard]] StepResult with_holder(StepResult result, const Holder& holder);

/// Names the first of the holders, of which there must be one. `how_to_consent` follows if that one needs consent.
[[nodiscard]] StepResult wait_for_holders(std::span<const Holder> holders, std::string_view how_to_consent);

/// Whether all the holders have been evicted already, or are only expected.
[[nodiscard]] bool all_are_leaving(std::span<const Holder> holders);

/// Done once DeviceTaints are in force for these taints, which a DRA plugin would forget when it stops.
[[nodiscard]] StepResult keep_driver_taints(const fleet::Fleet& fleet, const api::Node& node,
                                            std::span<const TaintsToKeep> taints,
                                            const api::NodeOperationRecord& record, Time now);

}  // namespace dray::plan
