#pragma once

#include "gpu/card.h"
#include "nvml/library.h"
#include "nvml/sampling.h"

namespace dray::nvml {

/// The profiling fields of one card, from NVML's GPU performance monitoring (GPM). It must not outlive the library.
class Profiler {
 public:
  /// Adds to the card and to its instances what they have done since the last call.
  void update(const Library& library, const Sampling& sampling, Device device, gpu::Card& card);

 private:
  struct FreeSample {
    const Library* library;
    void operator()(GpmSample sample) const { library->gpm_free(sample); }
  };
  using OwnedSample = std::unique_ptr<GpmSampleHandle, FreeSample>;

  /// Keyed by the UUID of the card or the instance, since NVML reuses the IDs of instances.
  std::map<std::string, OwnedSample> samples_;
};

}  // namespace dray::nvml
