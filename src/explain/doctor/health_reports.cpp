// Checks on the faults and warnings that agents report, and on the repairs of those faults.

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "explain/history/card_records.h"

namespace dray::explain {
namespace {

constexpr Code card_faulty{"CardFaulty", Severity::Fault};
constexpr Code card_needs_replacement{"CardNeedsReplacement", Severity::Fault};
constexpr Code health_warning{"HealthWarning", Severity::Warning};
constexpr Code repair_blocked{"RepairBlocked", Severity::Warning};
constexpr Code repair_failed{"RepairFailed", Severity::Fault};

/// Each card's latest DeviceRepair, by the name of its history. One that is unfinished counts as the latest.
using LatestRepairs = api::Named<const api::Repair*>;

LatestRepairs latest_repairs_in(const fleet::Fleet& fleet) {
  const auto recency = [](const api::Repair* repair) {
    return std::tuple(!repair->status.outcome, repair->meta.created, repair->status.ended);
  };
  LatestRepairs by_card;
  for (const api::Repair& repair : fleet.repairs() | std::views::values) {
    const api::Repair*& latest = by_card[api::history_name_of(repair.spec.card, repair.spec.node)];
    if (!latest || recency(latest) < recency(&repair)) latest = &repair;
  }
  return by_card;
}

Remedy remedy_by_replacing(const std::string& target) {
  return {fmt::format("have the card replaced; dray has what its vendor asks for (see: dray history {})", target)};
}

Remedy remedy_by_inspecting(const std::string& target) {
  return {
      fmt::format("have a person look at the card and its node (see: dray history {0}); after that, dray repair {0} "
                  "tries to bring it back",
                  target)};
}

Remedy remedy_for_card_fault(const api::HealthReportStatus& agent, const api::CardFault& fault,
                             const std::string& target, const api::Repair* repair) {
  if (fault.needs_replacement) return remedy_by_replacing(target);
  if (repair && !repair->status.outcome)
    return {fmt::format("wait for DeviceRepair/{}, which is under way (see: dray repair status)", repair->meta.name)};
  if (fault.action == api::FaultAction::Inspect) return remedy_by_inspecting(target);

  const bool reboots = fault.action == api::FaultAction::Reboot;
  std::string advice =
      reboots ? "repair the card, which drains and reboots its node" : "repair the card, which drains and resets it";
  if (fault.action == api::FaultAction::None)
    advice = "wait, since this fault passes by itself; if it stays, " + advice;
  if (!(reboots ? agent.allows_reboot : agent.allows_reset))
    advice += fmt::format(". First give the node's agent {}", reboots ? "--allow-reboot" : "--allow-reset");
  return {std::move(advice), "dray repair " + target};
}

void check_card_health(CheckContext& context, const api::HealthReport& report, const api::CardHealth& card,
                       const LatestRepairs& repairs) {
  if (!card.fault && card.warnings.empty()) return;
  const std::string& node = report.meta.name;
  const std::string subject = "card " + card_target(card.id, node);
  const std::string target = shell_word(card_target(card.id, node));
  for (const api::HealthWarning& warning : card.warnings) {
    context.report(health_warning, subject, node, fmt::format("{} on node {}: {}", warning.code, node, warning.message),
                   {fmt::format("dray takes nothing out of service for this; have the card checked if it lasts (see: "
                                "dray history {})",
                                target)});
  }
  if (!card.fault) return;
  const api::CardFault& fault = *card.fault;
  const auto* repair = find_in(repairs, api::history_name_of(card.id, node));
  context.report(fault.needs_replacement ? card_needs_replacement : card_faulty, subject, node,
                 fmt::format("{} on node {} since {}, with the action {}: {}", fault.code, node,
                             format_time_from(fault.since, context.now), api::name_of(fault.action), fault.message),
                 remedy_for_card_fault(report.status, fault, target, repair ? *repair : nullptr));
}

bool is_closed_by_repair(const fleet::Fleet& fleet, const api::RepairSpec& repair) {
  return std::ranges::any_of(fleet.taints() | std::views::values, [&](const api::DeviceTaint& taint) {
    const api::DeviceSelector& selector = taint.spec.selector;
    return taint.spec.taint.key == api::keys::repair && (selector.node.empty() || selector.node == repair.node) &&
           find_by(selector.ids, to_lower(repair.card), to_lower);
  });
}

/// Nothing for a repair that has left no work for a person.
std::optional<Remedy> remedy_after_repair(api::RepairOutcome outcome, const std::string& target) {
  switch (outcome) {
    case api::RepairOutcome::Failed:
      return Remedy{fmt::format("remove the cause, and repair the card again (see: dray history {})", target),
                    "dray repair " + target};
    case api::RepairOutcome::NeedsInspection:
      return remedy_by_inspecting(target);
    case api::RepairOutcome::NeedsReplacement:
      return remedy_by_replacing(target);
    case api::RepairOutcome::Repaired:
    case api::RepairOutcome::Aborted:
      return std::nullopt;
  }
  std::unreachable();
}

}  // namespace

void check_health_reports(CheckContext& context) {
  const LatestRepairs repairs = latest_repairs_in(context.fleet);
  for (const auto& [node, report] : context.fleet.health_reports()) {
    for (const api::CardHealth& card : report.status.cards) check_card_health(context, report, card, repairs);
    for (const api::HealthWarning& warning : report.status.warnings) {
      context.report(health_warning, "Node/" + node, node, fmt::format("{}: {}", warning.code, warning.message),
                     {"dray takes nothing out of service for this; have the node checked if it lasts"});
    }
  }
}

void check_device_repairs(CheckContext& context) {
  for (const auto& [name, repair] : context.fleet.repairs()) {
    const api::Condition* blocked = repair.status.condition(api::conditions::blocked);
    if (repair.status.outcome || !blocked || !blocked->holds) continue;
    context.report(repair_blocked, "DeviceRepair/" + name, repair.spec.node,
                   fmt::format("the repair of {} is blocked: {}", repair.spec.card, blocked->message),
                   {"remove what blocks the repair, or abort it (see: dray repair status)"});
  }
  for (const auto& [history, repair] : latest_repairs_in(context.fleet)) {
    const std::optional<api::RepairOutcome> outcome = repair->status.outcome;
    if (!outcome) continue;
    const api::RepairSpec& spec = repair->spec;
    std::optional<Remedy> remedy = remedy_after_repair(*outcome, shell_word(card_target(spec.card, spec.node)));
    if (!remedy || !is_closed_by_repair(context.fleet, spec)) continue;
    context.report(repair_failed, "DeviceRepair/" + repair->meta.name, spec.node,
                   fmt::format("the repair of {} has ended as {}, and the card is still closed: {}", spec.card,
                               api::name_of(*outcome), repair->status.message),
                   *std::move(remedy));
  }
}

}  // namespace dray::explain
