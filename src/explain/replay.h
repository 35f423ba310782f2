#pragma once

// The scheduler's search is not exhaustive. It stops at errors, and has flaws that depend on the order in which it
// meets devices. So dray retraces its steps, in each order that it might take.

#include <optional>
#include <set>

#include "explain/obstacle.h"
#include "explain/search.h"

namespace dray::explain {

/// What the scheduler may do on one node.
struct Prospect {
  /// Yes, No or Aborts; several where it cannot be told.
  std::set<Fit> outcomes;
  /// One way in which it fits.
  std::vector<Pick> picks;
  /// The error on which it aborts, or the flaw that keeps it from devices that would do.
  std::optional<Obstacle> trouble;
  /// Why there are several outcomes.
  std::string doubt;

  [[nodiscard]] bool may(Fit fit) const { return outcomes.contains(fit); }
  [[nodiscard]] bool surely(Fit fit) const { return may(fit) && outcomes.size() == 1; }
};

[[nodiscard]] Prospect predict(const Site& site, Effort& effort);

[[nodiscard]] Obstacle broken_pool(const Stock& stock);

}  // namespace dray::explain
