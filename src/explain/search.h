#pragma once

// Whether devices exist that meet all of a pod's requests on one node.

#include <string>
#include <vector>

#include "explain/ledger.h"

namespace dray::explain {

/// Bounds the steps of each search, and of all together.
class Effort {
 public:
  void begin_search() { left_in_search_ = 1'000'000; }

  /// False once there is none left.
  [[nodiscard]] bool spend() {
    if (left_ == 0 || left_in_search_ == 0) return false;
    --left_;
    --left_in_search_;
    return true;
  }

 private:
  std::size_t left_ = 10'000'000;
  std::size_t left_in_search_ = 0;
};

enum class Fit : std::uint8_t {
  Yes,
  No,
  /// The scheduler meets an error, and gives up on the pod whatever other nodes could offer.
  Aborts,
  TooHard,
};

struct Solution {
  Fit fit = Fit::No;
  std::vector<Pick> picks;
};

/// Tries every combination, and prefers earlier offers. It never aborts.
[[nodiscard]] Solution search(const Site& site, Waivers waivers, Effort& effort);

}  // namespace dray::explain
