#pragma once

// The DeviceTaint with which a repair drains its card and keeps it closed. A card has one, whichever repair uses it.
// If the repair leaves the card in doubt, the taint outlasts it.

#include <optional>
#include <string>

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// The taint's value once a repair has found that the card needs replacing.
inline constexpr std::string_view to_be_replaced = "needs-replacement";

[[nodiscard]] api::DeviceSelector selector_of_card(const api::RepairSpec& spec);

/// The card's taint as it is stored; null if there is none.
[[nodiscard]] const api::DeviceTaint* stored_taint_of(const fleet::Fleet& fleet, const api::RepairSpec& spec);

/// The name of the repair that uses this taint; empty if none does any more, or if it is no repair's taint.
[[nodiscard]] inline std::string_view repair_using(const api::DeviceTaint& taint) {
  return taint.meta.annotation(api::keys::repaired_by);
}

/// Whether a repair that has ended has left this taint, to keep its card closed.
[[nodiscard]] inline bool is_left_by_repair(const api::DeviceTaint& taint) {
  return taint.spec.taint.key == api::keys::repair && repair_using(taint).empty();
}

/// The card's taint as a repair with this status needs it.
[[nodiscard]] api::DeviceTaint wanted_taint_of(const fleet::Fleet& fleet, const api::Repair& repair,
                                               const api::RepairStatus& status, api::Effect effect, Time now);

/// Makes the stored taint the wanted one; nothing if it is already.
[[nodiscard]] std::optional<api::Write> write_for_taint(const api::DeviceTaint* stored, api::DeviceTaint wanted);

/// Whether the card has a fault or has been worked on, so that a repair which does not succeed must leave it closed.
[[nodiscard]] bool is_card_in_doubt(const fleet::Fleet& fleet, const api::DeviceTaint& taint);

/// Once the taint's repair has ended or is gone: removes the taint or, if the card is in doubt, turns it into a cordon
/// that a person can lift.
[[nodiscard]] std::optional<api::Write> plan_taint_after_repair(const fleet::Fleet& fleet,
                                                                const api::DeviceTaint& taint);

}  // namespace dray::plan
