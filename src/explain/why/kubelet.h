#pragma once

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"

namespace dray::explain {

/// Sums up a pod that has a node and its devices, and adds what kubelet says against them. `out.devices` must be set.
void report_kubelet_verdict(const Evidence& evidence, const api::Pod& pod, Explanation& out);

}  // namespace dray::explain
