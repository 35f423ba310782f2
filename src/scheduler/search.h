#pragma once

// An exhaustive search for devices that meet all of a pod's requests on one node. For what the real scheduler does,
// which may be to miss them, see prediction.h.

#include <cstdint>
#include <vector>

#include "scheduler/allocation_state.h"

namespace dray::scheduler {

/// Limits the steps of each search, and of all the searches that share the budget.
class SearchBudget {
 public:
  void begin_search() { left_in_search_ = steps_per_search; }

  [[nodiscard]] bool is_exhausted() const { return left_in_all_ == 0 || left_in_search_ == 0; }

  /// The budget must not be exhausted.
  void spend_step() {
    --left_in_all_;
    --left_in_search_;
  }

 private:
  static constexpr std::size_t steps_per_search = 1'000'000;
  static constexpr std::size_t steps_in_all = 10'000'000;

  std::size_t left_in_all_ = steps_in_all;
  std::size_t left_in_search_ = 0;
};

/// Whether a pod's requests can be allocated on a node.
enum class Fit : std::uint8_t {
  Yes,
  No,
  /// The scheduler meets an error, and gives up on the pod whatever other nodes could offer.
  Aborts,
  /// dray's SearchBudget ran out before there was an answer.
  OutOfBudget,
};

struct SearchResult {
  Fit fit = Fit::No;
  /// One allocation that fits, if `fit` is Yes.
  std::vector<Assignment> assignments;
};

/// Tries every combination, and prefers the devices that come first in `node.devices`. The result is never Aborts.
[[nodiscard]] SearchResult search(const NodeInfo& node, Ignore ignore, SearchBudget& budget);

}  // namespace dray::scheduler
