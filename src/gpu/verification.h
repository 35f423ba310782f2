#pragma once

// Whether a card that has been reset, or whose node has been rebooted, is fit for work.

#include "gpu/health.h"

namespace dray::gpu {

enum class Fitness : std::uint8_t {
  Fit,
  /// Something is amiss that may come right by itself, as links do while they are trained.
  Unsettled,
  Unfit,
};

struct Verdict {
  Fitness fitness = Fitness::Fit;
  std::string reason;
};

/// `card` is the sample that the record has seen last; null if the card has given none.
[[nodiscard]] Verdict verify(const HealthRecord& record, const Card* card, Peers peers = Peers::Sound);

}  // namespace dray::gpu
