#include "gpu/verification.h"

#include "gpu/card_past.h"

namespace dray::gpu {

Verdict verify(const HealthRecord& record, const Card* card, Peers peers) {
  using enum Fitness;
  if (record.fault && !record.fault->is_remedied) return {Unfit, record.fault->text()};
  if (!card || !card->has_answered()) return {Unsettled, "the GPU does not answer"};
  if (record.recent.ecc_rise_seen_at) return {Unsettled, "the GPU has new uncorrectable ECC errors"};
  if (const std::uint32_t down = nvlinks_down(record.past, *card); down != 0 && peers == Peers::Sound)
    return {Unsettled, nvlinks_down_text(down)};
  if (record.recent.fabric_away_since) return {Unsettled, "the GPU has not joined its NVLink fabric"};
  const unsigned width = card->links.pcie_width.value_or(record.past.pcie_width);
  if (width < record.past.pcie_width)
    return {Unsettled, fmt::format("the PCIe link has {} lanes, and had {}", width, record.past.pcie_width)};
  return {};
}

}  // namespace dray::gpu
