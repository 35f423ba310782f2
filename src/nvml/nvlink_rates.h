#pragma once

#include "gpu/card.h"
#include "nvml/library.h"
#include "nvml/sampling.h"

namespace dray::nvml {

/// Turns one card's counters of NVLink traffic into rates.
class NvlinkRates {
 public:
  /// Adds the rates since the last call to the card's readings.
  void update(const Library& library, const Sampling& sampling, Device device, gpu::Card& card);

 private:
  /// The KiB so far, under the field of the rate that each gives.
  gpu::Readings counters_;
  Time counted_;
};

}  // namespace dray::nvml
