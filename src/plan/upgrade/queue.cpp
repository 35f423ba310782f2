#include "plan/upgrade/queue.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "plan/drain/candidates.h"
#include "plan/node/driver_work.h"

namespace dray::plan {

std::vector<const api::Node*> nodes_of(const UpgradeTarget& target) {
  std::vector<const api::Node*> nodes;
  for (const auto& [name, node] : target.fleet.nodes()) {
    const bool is_selected = std::ranges::includes(node.meta.labels, target.upgrade.spec.node_selector);
    if ((is_selected && (target.driver_on(name) || target.would_run_driver_on(node))) ||
        as_operation_owner(target.upgrade).owns(node))
      nodes.push_back(&node);
  }
  return nodes;
}

std::vector<const api::Node*> queue_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes) {
  std::erase_if(nodes, [&](const api::Node* node) {
    return !target.is_outdated(*node) || as_operation_owner(target.upgrade).owns(*node);
  });
  std::map<const api::Node*, std::size_t> pods_to_move;
  for (const api::Node* node : nodes) {
    const auto candidates =
        candidates_of(target.fleet, NodeScope{.node = node->meta.name, .rules = target.upgrade.spec.drain});
    pods_to_move[node] = static_cast<std::size_t>(
        std::ranges::count_if(candidates, [](const DrainCandidate& each) { return !each.evictable.empty(); }));
  }
  std::ranges::sort(nodes, [&](const api::Node* a, const api::Node* b) {
    return pods_to_move[a] == pods_to_move[b] ? natural_less(a->meta.name, b->meta.name)
                                              : pods_to_move[a] < pods_to_move[b];
  });
  return nodes;
}

std::string why_off_limits(const UpgradeTarget& target, const api::Node& node) {
  if (std::string conflict = as_operation_owner(target.upgrade).conflict_on(node); !conflict.empty()) return conflict;
  if (is_with_gpu_operator(node)) return "gpu-operator is upgrading it";
  return node.ready ? target.why_pods_cannot_restart(node) : "it is not ready";
}

}  // namespace dray::plan
