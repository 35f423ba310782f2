#include "plan/repair/auto_repair.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/card_target.h"
#include "plan/taint/edit.h"

namespace dray::plan {
namespace {

api::Repair repair_for(const std::string& node, const std::string& card, const api::CardFault& fault,
                       const AutoRepairSettings& settings, Time now) {
  api::Repair repair{.meta = api::managed_meta("auto " + card.substr(0, 12),
                                               fmt::format("{} {} {}", node, card, format_time(fault.since))),
                     .spec = {.card = card,
                              .node = node,
                              .reason = std::string(truncate(fault.message, longest_reason)),
                              .eviction = {.wait_for_jobs = settings.wait_for_jobs},
                              .window = settings.window,
                              .is_automatic = true}};
  record_requester(repair.meta, false, "the controller's --auto-repair", now);
  return repair;
}

bool calls_for_repair(const api::CardFault& fault) {
  return fault.needs_replacement || fault.action == api::FaultAction::Reset || fault.action == api::FaultAction::Reboot;
}

}  // namespace

std::string why_repairs_are_halted(const fleet::Fleet& fleet, Time now) {
  std::vector<const api::Repair*> ended;
  for (const auto& [name, repair] : fleet.repairs()) {
    const api::RepairStatus& status = repair.status;
    const bool has_tried = !status.attempts.empty() && status.outcome != api::RepairOutcome::Aborted;
    if (repair.spec.is_automatic && has_tried && status.ended > now - halt_memory) ended.push_back(&repair);
  }
  std::ranges::stable_sort(ended, std::greater{}, [](const api::Repair* repair) { return repair->status.ended; });
  ended.resize(std::min(ended.size(), failures_to_halt));
  const auto has_helped = [](const api::Repair* repair) {
    return repair->status.outcome == api::RepairOutcome::Repaired;
  };
  if (ended.size() < failures_to_halt || std::ranges::any_of(ended, has_helped)) return "";
  return fmt::format(
      "automatic repairs are halted, since the last {} have failed. Once you know why, delete them: kubectl delete "
      "devicerepair {}",
      ended.size(), join(ended, " ", [](const api::Repair* repair) { return repair->meta.name; }));
}

const api::Repair* unfinished_repair_of(const fleet::Fleet& fleet, std::string_view card) {
  for (const auto& [name, repair] : fleet.repairs()) {
    if (!repair.has_ended() && equals_ignoring_case(card_target_of(repair.spec), card)) return &repair;
  }
  return nullptr;
}

std::vector<api::Write> plan_auto_repairs(const fleet::Fleet& fleet, const api::HealthReport& report,
                                          const AutoRepairSettings& settings, const UnavailableCards& unavailable,
                                          Time now) {
  std::vector<api::Write> writes;
  if (settings.policy == AutoRepair::Off || !fleet.nodes().contains(report.meta.name)) return writes;
  for (const api::CardHealth& card : report.status.cards) {
    if (!card.fault || !calls_for_repair(*card.fault)) continue;
    api::Repair repair = repair_for(report.meta.name, card.id, *card.fault, settings, now);
    const bool is_seen_to = fleet.repairs().contains(repair.meta.name) || stored_taint_of(fleet, repair.spec) ||
                            unfinished_repair_of(fleet, card_target_of(repair.spec));
    if (is_seen_to || std::holds_alternative<Impossible>(next_move(fleet, repair, settings.policy, now))) continue;
    if (unavailable.violation_by(fleet, fleet::select(selector_of_card(repair.spec), fleet)).empty())
      writes.emplace_back(api::Put{std::move(repair)});
  }
  if (!writes.empty() && !why_repairs_are_halted(fleet, now).empty()) writes.clear();
  return writes;
}

bool is_outdated(const api::Repair& repair, Time now) {
  return repair.spec.is_automatic && repair.status.is(api::conditions::ready) &&
         repair.status.ended < now - repair_memory;
}

}  // namespace dray::plan
