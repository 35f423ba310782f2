#pragma once

#include <span>
#include <vector>

#include "cli/input/global_flags.h"
#include "cli/input/snapshot.h"
#include "plan/drain/drain.h"
#include "plan/limit.h"
#include "plan/taint/edit.h"

namespace dray::cli {

/// The holders of the devices of these taints, each listed once, with what would keep it there if the taints were
/// NoExecute.
[[nodiscard]] std::vector<plan::Holder> holders_of(const Snapshot& snapshot, std::span<const plan::TaintEdit> edits);

/// Says what would become of each pod on the devices of these taints.
void print_forecast(const Snapshot& snapshot, std::span<const plan::TaintEdit> edits);
/// Names each device, pod and budget that these edits would affect.
void print_preview(const Snapshot& snapshot, std::span<const plan::TaintEdit> edits);

/// Warns of the taints that the limit would hold back at their start.
void warn_if_over_limit(Snapshot snapshot, std::span<const plan::TaintEdit> edits, plan::Limit limit);

/// Adds to the refusal of an empty target the pods that a DeviceTaintRule would have hit, since Kubernetes takes an
/// empty selector for all devices.
[[nodiscard]] Error with_pods_at_risk(Error refusal, const GlobalFlags& global, const api::Taint& taint);

}  // namespace dray::cli
