#pragma once

// What the real scheduler will do on one node. It stops at errors, and has bugs that depend on the order in which it
// meets ResourceSlices. That order is not known, so the allocator is replayed in each order that could matter.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/obstacle.h"
#include "scheduler/search.h"

namespace dray::scheduler {

struct Prediction {
  /// Yes, No or Aborts; more than one where dray cannot tell which.
  std::set<Fit> outcomes;
  /// One allocation that the scheduler may make.
  std::vector<Assignment> assignments;
  /// The error on which the scheduler aborts, or the bug that keeps it from suitable devices.
  std::optional<Obstacle> obstacle;
  /// Why dray cannot tell the outcome; empty if it can.
  std::string uncertainty;

  [[nodiscard]] bool may_be(Fit fit) const { return outcomes.contains(fit); }
  [[nodiscard]] bool is_surely(Fit fit) const { return may_be(fit) && outcomes.size() == 1; }
};

[[nodiscard]] Prediction predict(const NodeInfo& node, SearchBudget& budget);

}  // namespace dray::scheduler
