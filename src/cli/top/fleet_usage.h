#pragma once

#include <string>
#include <vector>

#include "explain/top/card_usage.h"

namespace dray::cli {

/// What one reading of the agents, or of a Prometheus, has shown.
struct FleetUsage {
  std::vector<explain::CardUsage> cards;
  /// By node: why nothing is known of its GPUs.
  api::Named<std::string> silent_nodes;
};

}  // namespace dray::cli
