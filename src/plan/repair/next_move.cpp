#include "plan/repair/next_move.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/history/card_identity.h"
#include "plan/repair/card_target.h"

namespace dray::plan {
namespace {

using api::FaultAction;
using api::RepairAction;
using api::RepairOutcome;

constexpr Try reboot{.reboots = true, .drains_node = true};

End replacement(const api::RepairSpec& spec, std::string_view why) {
  return {RepairOutcome::NeedsReplacement,
          fmt::format("{}. For what its vendor asks for, run: dray history {}", why, card_target_of(spec))};
}

std::size_t count_recent_repairs(const fleet::Fleet& fleet, const api::RepairSpec& spec, Time now) {
  const api::CardHistory* history = find_in(fleet.histories(), history_name_for(fleet, spec.card, spec.node));
  if (!history) return 0;
  return static_cast<std::size_t>(std::ranges::count_if(history->entries, [&](const api::HistoryEntry& entry) {
    return entry.outcome == name_of(RepairOutcome::Repaired) && entry.began > now - repair_memory;
  }));
}

/// Why action Auto does not try anything for this fault.
std::optional<End> end_for_fault(const fleet::Fleet& fleet, const api::RepairSpec& spec, const api::CardFault& fault,
                                 Time now) {
  if (fault.needs_replacement) return replacement(spec, fault.message);
  if (const std::size_t count = count_recent_repairs(fleet, spec, now); count >= most_repairs)
    return replacement(spec,
                       fmt::format("the card has failed again after {} repairs in a week: {}", count, fault.message));
  if (fault.action != FaultAction::Inspect) return std::nullopt;
  return End{RepairOutcome::NeedsInspection, "neither a reset nor a reboot ends this fault: " + fault.message};
}

/// An agent knows a card by its PCI address only if the card is AMD's, and has no way to reset such a card.
bool can_be_reset(const api::CardHealth& card) { return !PciAddress::parse(card.id); }

RepairMove first_move(const fleet::Fleet& fleet, const api::RepairSpec& spec, AutoRepair policy, Time now) {
  const api::HealthReport* report = find_in(fleet.health_reports(), spec.node);
  if (!report) return Impossible{fmt::format("no agent reports on the health of node {}'s cards", spec.node)};
  const api::CardHealth* card = report->card(spec.card);
  if (!card) return Impossible{fmt::format("the agent on node {} knows no card {}", spec.node, spec.card)};
  if (spec.is_automatic && !needs_action(*card))
    return End{RepairOutcome::Aborted, "the fault has ended without this repair"};
  if (spec.is_automatic && policy == AutoRepair::Off)
    return Impossible{
        fmt::format("--auto-repair is off now; to go on: dray repair {} --action auto", card_target_of(spec))};

  if (spec.action == RepairAction::Reset && !can_be_reset(*card))
    return Impossible{
        fmt::format("dray cannot reset an AMD card; to reboot its node instead: dray repair {} --action reboot",
                    card_target_of(spec))};

  bool reboots = spec.action == RepairAction::Reboot;
  if (spec.action == RepairAction::Auto && card->fault) {
    if (auto end = end_for_fault(fleet, spec, *card->fault, now)) return *std::move(end);
    reboots = card->fault->action == FaultAction::Reboot;
  }
  if (reboots || !can_be_reset(*card)) {
    const std::string why = why_no_reboot(fleet, spec, policy);
    return why.empty() ? RepairMove(reboot) : Impossible{"the node must be rebooted, but " + why};
  }
  if (!report->status.allows_reset)
    return Impossible{fmt::format("the agent on node {} runs without --allow-reset", spec.node)};
  return Try{.drains_node = card->resets_with_peers};
}

RepairMove move_after_failure(const fleet::Fleet& fleet, const api::RepairSpec& spec, const api::RepairAttempt& failed,
                              AutoRepair policy) {
  const std::string failure = fmt::format("the {} has not helped: {}", failed.noun(), failed.message);
  const api::CardHealth* card = health_of(fleet, spec);
  if (failed.reboots || (card && card->fault && card->fault->needs_replacement)) return replacement(spec, failure);
  if (spec.is_automatic && card && !needs_action(*card)) {
    return End{RepairOutcome::Failed, fmt::format("{}. The fault has ended since; to check the card: dray repair {}",
                                                  failure, card_target_of(spec))};
  }
  if (spec.action == RepairAction::Reset)
    return End{RepairOutcome::Failed,
               fmt::format("{}. A reboot may: dray repair {} --action reboot", failure, spec.card)};
  const std::string why = why_no_reboot(fleet, spec, policy);
  return why.empty() ? RepairMove(reboot)
                     : End{RepairOutcome::Failed, fmt::format("{}. A reboot may, but {}", failure, why)};
}

}  // namespace

RepairMove next_move(const fleet::Fleet& fleet, const api::Repair& repair, AutoRepair policy, Time now) {
  if (repair.status.attempts.empty()) return first_move(fleet, repair.spec, policy, now);
  const api::RepairAttempt& last = repair.status.attempts.back();
  if (last.result == api::AttemptResult::Failed) return move_after_failure(fleet, repair.spec, last, policy);
  if (last.result == api::AttemptResult::Succeeded) {
    const std::string& failure = repair.status.attempts.front().message;
    return End{RepairOutcome::Repaired, fmt::format("the card is sound after a {}{}", last.noun(),
                                                    failure.empty() ? "" : ". A reset had failed in " + failure)};
  }
  return End{RepairOutcome::Failed, fmt::format("the {} was given up: {}", last.noun(), last.message)};
}

const api::CardHealth* health_of(const fleet::Fleet& fleet, const api::RepairSpec& spec) {
  const api::HealthReport* report = find_in(fleet.health_reports(), spec.node);
  return report ? report->card(spec.card) : nullptr;
}

std::string why_no_reboot(const fleet::Fleet& fleet, const api::RepairSpec& spec, AutoRepair policy) {
  if (spec.action == RepairAction::Reset) return "the repair's action is Reset";
  const api::HealthReport* report = find_in(fleet.health_reports(), spec.node);
  std::vector<std::string> causes;
  if (spec.is_automatic && policy != AutoRepair::Reboot)
    causes.emplace_back("the controller runs without --auto-repair=reboot");
  if (!report || !report->status.allows_reboot) {
    causes.push_back(fmt::format("the agent on node {} runs without --allow-reboot", spec.node));
  } else if (report->status.boot_id.empty()) {
    causes.emplace_back("the agent cannot tell one boot from the next");
  }
  return join(causes, ", and ");
}

}  // namespace dray::plan
