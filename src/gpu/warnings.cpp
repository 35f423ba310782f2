#include "gpu/warnings.h"

#include <algorithm>

#include "gpu/card_past.h"

namespace dray::gpu {

void update_warnings(HealthRecord& record, const Card& card, const HealthPolicy& policy) {
  RecentReadings& recent = record.recent;
  const Duration elapsed = std::min(card.sampled - recent.sampled.value_or(card.sampled), policy.settle_time / 2);
  recent.sampled = card.sampled;
  recent.slowdown =
      std::clamp(recent.slowdown + (card.is_slowed_down ? elapsed : -elapsed), Duration(), 2 * policy.settle_time);

  std::vector<api::HealthWarning>& warnings = recent.warnings;
  warnings.clear();
  if (recent.slowdown > policy.settle_time)
    warnings.push_back({"slowdown", "The hardware keeps slowing the GPU down; check its cooling and power supply"});
  if (card.amd.doubtful_pages > 0)
    warnings.push_back({"bad-page",
                        "The driver lists a bad memory page as not retired; Linux from about 5.19 to 6.9 says that of "
                        "retired pages too"});
  const Links& links = card.links;
  const unsigned widest = std::max(record.past.pcie_width, links.possible_pcie_width.value_or(0));
  if (links.pcie_width && *links.pcie_width < widest)
    warnings.push_back({"pcie-width", fmt::format("The PCIe link uses {} of its {} lanes", *links.pcie_width, widest)});
  if (const std::uint32_t down = nvlinks_down(record.past, card); down != 0)
    warnings.push_back({"nvlink-down", nvlinks_down_text(down)});
  if (links.fabric == FabricState::Degraded)
    warnings.push_back({"fabric", "The NVLink fabric has less than its full capacity"});
  if (links.fabric == FabricState::Joining && recent.fabric_away_since <= card.sampled - policy.settle_time)
    warnings.push_back({"fabric", "The GPU has not joined its NVLink fabric; check Fabric Manager"});
  const auto recovery = static_cast<unsigned>(card.reading(Field::RecoveryAction).value_or(0));
  if (recovery != 0 && action_for_recovery(recovery) == FaultAction::None)
    warnings.push_back(
        {"recovery-action",
         fmt::format("The driver asks for recovery action {}, which is neither a reset nor a reboot", recovery)});
}

std::vector<api::HealthWarning> warnings_of(const HealthRecord& record, Time now) {
  std::vector<api::HealthWarning> warnings = record.recent.warnings;
  for (const auto& [error, time] : record.recent.warning_errors) {
    if (now < time + error_warning_period) warnings.push_back({error.code(), error.text()});
  }
  return warnings;
}

}  // namespace dray::gpu
