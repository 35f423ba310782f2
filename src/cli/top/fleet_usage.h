#pragma once

#include <set>
#include <string>
#include <vector>

#include "explain/top/card_usage.h"
#include "fleet/fleet.h"

namespace dray::cli {

/// What one reading of the agents, or of a Prometheus, has shown.
struct FleetUsage {
  std::vector<explain::CardUsage> cards;
  /// By node: why nothing is known of its GPUs.
  api::Named<std::string> silent_nodes;
  /// By node: what its readings leave out.
  api::Named<std::string> incomplete_nodes;
};

/// What the cluster knows of a node with GPUs.
struct GpuNode {
  std::size_t cards = 0;
  /// The pods that hold its GPUs, as far as pods have been read.
  std::set<api::ObjectRef> pods;
};

[[nodiscard]] api::Named<GpuNode> gpu_nodes_in(const fleet::Fleet& fleet);

/// Notes the nodes whose readings show fewer cards than the cluster knows of, or none of their pods.
void note_incomplete_nodes(FleetUsage& usage, const api::Named<GpuNode>& nodes);

}  // namespace dray::cli
