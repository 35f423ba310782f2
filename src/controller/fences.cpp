#include "controller/fences.h"

#include "base/lookup.h"
#include "plan/drain/fence.h"

namespace dray::controller {

void FenceController::enqueue(const Changes& changes) { queue().add(changes.stale.nodes); }

void FenceController::request(const std::string& taint, std::set<std::string> nodes) {
  if (const auto* before = find_in(nodes_by_taint_, taint)) queue().add(*before);
  nodes_by_taint_.erase(taint);
  queue().add(nodes);
  if (!nodes.empty()) nodes_by_taint_.emplace(taint, std::move(nodes));
}

std::set<std::string> FenceController::taints_fencing(const std::string& node) const {
  std::set<std::string> taints;
  for (const auto& [taint, nodes] : nodes_by_taint_) {
    if (nodes.contains(node)) taints.insert(taint);
  }
  return taints;
}

Actions FenceController::reconcile(const std::string& name, Time /*now*/) {
  const api::Node* node = find_in(state().fleet.nodes(), name);
  if (!node) return {};
  return {.writes = plan::plan_fence(*node, !taints_fencing(name).empty())};
}

}  // namespace dray::controller
