#pragma once

// What is remembered of a card, and how the card compares with that now.

#include "gpu/health.h"

namespace dray::gpu {

/// Adds a sample to a card's past. What the sample does not tell stays as it was last seen.
void remember(CardPast& past, const Card& card);

/// One bit for each NVLink that has been up and is down.
[[nodiscard]] std::uint32_t nvlinks_down(const CardPast& past, const Card& card);
/// "NVLinks that were up are down: 3, 4"
[[nodiscard]] std::string nvlinks_down_text(std::uint32_t links);

}  // namespace dray::gpu
