#pragma once

#include <bitset>
#include <deque>

#include "gpu/card.h"

namespace dray::nvml {

/// Counts, over the samples of one card, the reasons for which its clocks were held down.
class ClockEventCounter {
 public:
  /// Takes the card's ClockReasons, and adds its RecentClockEvents and ClockEvents.
  void update(Duration window, gpu::Card& card);

 private:
  using Reasons = std::bitset<16>;

  /// The samples within the window, and always the latest.
  std::deque<std::pair<Time, Reasons>> recent_;
  gpu::Readings totals_;
};

}  // namespace dray::nvml
