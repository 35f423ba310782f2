#pragma once

// The ladder of a repair: whether to reset the card, to reboot its node, or to end.

#include <string>
#include <variant>

#include "api/repair.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// A card that has been repaired this often within `repair_memory`, and fails again, needs replacing.
inline constexpr std::size_t most_repairs = 3;
inline constexpr Duration repair_memory = std::chrono::days(7);

/// How far the controller goes for a fault that nobody has asked it to repair.
enum class AutoRepair : std::uint8_t { Off, Reset, Reboot };

struct Try {
  bool reboots = false;
  bool drains_node = false;
};

struct End {
  api::RepairOutcome outcome;
  std::string message;
};

/// Nothing can be tried until a person has seen to this.
struct Impossible {
  std::string why;
};

using RepairMove = std::variant<Try, End, Impossible>;

/// What follows the repair's attempts so far, none of which may be under way.
[[nodiscard]] RepairMove next_move(const fleet::Fleet& fleet, const api::Repair& repair, AutoRepair policy, Time now);

/// Whether the card has a fault that does not end by itself. One that a reboot has cured lingers for some minutes.
[[nodiscard]] inline bool needs_action(const api::CardHealth& card) {
  return card.fault && (card.fault->action != api::FaultAction::None || card.fault->needs_replacement);
}

/// What the agent on the repair's node says of its card; null if it says nothing.
[[nodiscard]] const api::CardHealth* health_of(const fleet::Fleet& fleet, const api::RepairSpec& spec);

/// The consent that holds for the drain of the whole node. What a person has given for one card's pods does not hold
/// for a reboot that they have not asked for.
[[nodiscard]] inline api::Consent node_consent_of(const api::RepairSpec& spec, bool reboots) {
  return reboots && spec.action != api::RepairAction::Reboot ? api::Consent{} : spec.eviction.consent;
}

/// Why the node may not be rebooted for this repair; empty if it may.
[[nodiscard]] std::string why_no_reboot(const fleet::Fleet& fleet, const api::RepairSpec& spec, AutoRepair policy);

}  // namespace dray::plan
