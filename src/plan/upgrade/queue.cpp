#include "plan/upgrade/queue.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "plan/drain/candidates.h"
#include "plan/node/driver_work.h"

namespace dray::plan {
namespace {

/// What the drain of a node would move.
struct NodeLoad {
  std::size_t pods = 0;
  std::set<fleet::Gang> gangs;
};

NodeLoad load_of(const UpgradeTarget& target, const api::Node& node) {
  NodeLoad load;
  for (const DrainCandidate& each :
       candidates_of(target.fleet, NodeScope{.node = node.meta.name, .rules = target.upgrade.spec.drain})) {
    if (each.evictable.empty()) continue;
    ++load.pods;
    const bool is_live = each.pod && each.pod->phase != api::Phase::Finished && !each.pod->meta.deleting;
    if (auto gang = is_live ? fleet::gang_of(*each.pod) : std::nullopt) load.gangs.insert(*std::move(gang));
  }
  return load;
}

using NodeLoads = std::map<const api::Node*, NodeLoad>;

/// Joins the nodes that share a gang, directly or through other nodes. A batch stands where its first node stood.
std::vector<Batch> join_by_gangs(const std::vector<const api::Node*>& nodes, const NodeLoads& loads) {
  std::map<fleet::Gang, std::vector<const api::Node*>> nodes_by_gang;
  for (const api::Node* node : nodes) {
    for (const fleet::Gang& gang : loads.at(node).gangs) nodes_by_gang[gang].push_back(node);
  }
  std::vector<Batch> batches;
  std::set<const api::Node*> placed;
  for (const api::Node* first : nodes) {
    if (placed.contains(first)) continue;
    placed.insert(first);
    Batch& batch = batches.emplace_back(Batch{.nodes = {first}});
    for (std::size_t next = 0; next < batch.nodes.size(); ++next) {
      for (const fleet::Gang& gang : loads.at(batch.nodes[next]).gangs) {
        const std::vector<const api::Node*> members = std::exchange(nodes_by_gang[gang], {});
        if (members.size() > 1) batch.gangs.insert(gang);
        std::ranges::copy_if(members, std::back_inserter(batch.nodes),
                             [&](const api::Node* member) { return !placed.contains(member); });
        placed.insert(members.begin(), members.end());
      }
    }
  }
  return batches;
}

}  // namespace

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

std::vector<Batch> batches_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes) {
  std::erase_if(nodes, [&](const api::Node* node) {
    return !target.is_outdated(*node) || as_operation_owner(target.upgrade).owns(*node);
  });
  NodeLoads loads;
  for (const api::Node* node : nodes) loads.emplace(node, load_of(target, *node));
  std::ranges::sort(nodes, [&](const api::Node* a, const api::Node* b) {
    const std::size_t on_a = loads.at(a).pods;
    const std::size_t on_b = loads.at(b).pods;
    return on_a == on_b ? natural_less(a->meta.name, b->meta.name) : on_a < on_b;
  });
  std::vector<Batch> batches = join_by_gangs(nodes, loads);
  std::ranges::stable_partition(batches, [](const Batch& batch) { return batch.nodes.size() == 1; });
  return batches;
}

std::vector<const api::Node*> queue_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes) {
  std::vector<const api::Node*> queue;
  for (const Batch& batch : batches_of(target, std::move(nodes)))
    queue.insert(queue.end(), batch.nodes.begin(), batch.nodes.end());
  return queue;
}

std::string why_off_limits(const UpgradeTarget& target, const api::Node& node) {
  if (std::string conflict = as_operation_owner(target.upgrade).conflict_on(node); !conflict.empty()) return conflict;
  if (is_with_gpu_operator(node)) return "gpu-operator is upgrading it";
  for (const api::Pod* pod : target.fleet.pods_on(node.meta.name)) {
    const std::string_view deadline = pod->meta.annotation(api::keys::eviction_deadline);
    if (!deadline.empty() && pod->phase != api::Phase::Finished)
      return fmt::format("a drain has given pod {} until {} to finish", pod->meta.ref().text(), deadline);
  }
  return node.ready ? target.why_pods_cannot_restart(node) : "it is not ready";
}

}  // namespace dray::plan
