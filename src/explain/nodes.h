#pragma once

// What keeps a pod off a node, other than its devices. Volumes, ports, and rules between pods are not weighed.

#include <vector>

#include "explain/demand.h"
#include "explain/obstacle.h"

namespace dray::explain {

class NodeFilter {
 public:
  /// `pinned` are the pod's claims that are already allocated. A claim by itself has no pod.
  NodeFilter(const fleet::Fleet& fleet, const api::Pod* pod, std::vector<const api::Claim*> pinned,
             std::span<const Need> needs);

  /// Each message goes on from the node's name, as in "is cordoned", and holds nothing peculiar to that node.
  [[nodiscard]] std::vector<Obstacle> objections_to(const api::Node& node) const;

 private:
  void add_taints(const api::Node& node, std::vector<Obstacle>& objections) const;
  void add_shortages(const api::Node& node, std::vector<Obstacle>& objections) const;

  const api::Pod* pod_;
  std::vector<const api::Claim*> pinned_;
  std::span<const Need> needs_;
  /// By node and resource.
  api::Named<api::Named<Quantity::Nanos>> requested_;
};

}  // namespace dray::explain
