#pragma once

// The repairs that the controller starts by itself, for the faults that agents report.

#include <string>
#include <vector>

#include "api/write.h"
#include "plan/limit.h"
#include "plan/repair/next_move.h"

namespace dray::plan {

/// Automatic repairs halt when this many in a row have not helped, until the first of them is `halt_memory` old.
inline constexpr std::size_t failures_to_halt = 3;
inline constexpr Duration halt_memory = std::chrono::hours(24);

struct AutoRepairSettings {
  AutoRepair policy = AutoRepair::Off;
  /// These go into each repair's spec.
  Duration wait_for_jobs{};
  std::string window;
};

/// Why no automatic repair may start, or begin an attempt; empty if they may.
[[nodiscard]] std::string why_repairs_are_halted(const fleet::Fleet& fleet, Time now);

/// The card's repair that has not ended; null if there is none.
[[nodiscard]] const api::Repair* unfinished_repair_of(const fleet::Fleet& fleet, std::string_view card);

/// Creates a repair for each of the node's faults that calls for one, and that the policy, the agent and the limit
/// allow. A fault gets one repair at most, and a card that an earlier repair has left closed gets none.
[[nodiscard]] std::vector<api::Write> plan_auto_repairs(const fleet::Fleet& fleet, const api::HealthReport& report,
                                                        const AutoRepairSettings& settings,
                                                        const UnavailableCards& unavailable, Time now);

/// Whether an automatic repair succeeded so long ago that the card's history is record enough.
[[nodiscard]] bool is_outdated(const api::Repair& repair, Time now);

}  // namespace dray::plan
