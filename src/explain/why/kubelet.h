#pragma once

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"

namespace dray::explain {

/// Whether kubelet says that a container of the pod waits for a reason other than its ordinary start.
[[nodiscard]] bool has_stalled_container(const api::Pod& pod);

/// Sums up a pod that has a node and its devices, and adds what kubelet says against them. `out.devices` must be set.
void report_kubelet_verdict(const Evidence& evidence, const api::Pod& pod, Explanation& out);

}  // namespace dray::explain
