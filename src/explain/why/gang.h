#pragma once

// Pods that each fit by themselves may not fit together.

#include <span>

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"
#include "scheduler/waiting_pod.h"

namespace dray::explain {

/// Whether the pod still needs a node.
[[nodiscard]] bool is_waiting(const api::Pod& pod);

/// An obstacle if these pods do not all fit at the same time. `whose` names them: "Job/train".
[[nodiscard]] std::optional<Obstacle> obstacle_to_all(const Evidence& evidence,
                                                      std::span<const scheduler::WaitingPod> pods,
                                                      std::string_view whose);

/// Corrects the explanation of a pod that fits by itself, where its gang does not.
void weigh_gang(const Evidence& evidence, const api::Pod& pod, Explanation& out);

}  // namespace dray::explain
