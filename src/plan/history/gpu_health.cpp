#include "plan/history/gpu_health.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/conditions.h"

namespace dray::plan {
namespace {

std::string_view condition_reason_for(api::FaultAction action) {
  switch (action) {
    case api::FaultAction::None:
      return "AwaitingRecovery";
    case api::FaultAction::Reset:
      return "NeedsReset";
    case api::FaultAction::Reboot:
      return "NeedsReboot";
    case api::FaultAction::Inspect:
      return "NeedsInspection";
  }
  std::unreachable();
}

/// The message leaves out the faults' own messages, whose figures may change while nothing else does.
ConditionValue gpu_health_value(const api::HealthReport& report) {
  constexpr std::size_t most_cards_named = 8;
  std::vector<std::string> faults;
  api::FaultAction action = api::FaultAction::None;
  bool needs_replacement = false;
  for (const api::CardHealth& card : report.status.cards) {
    if (!card.fault) continue;
    faults.push_back(fmt::format("{} has the fault {}", card.id, card.fault->code));
    action = std::max(action, card.fault->action);
    needs_replacement = needs_replacement || card.fault->needs_replacement;
  }
  if (faults.empty()) return {false, "NoFaults", "no GPU has a fault"};
  std::ranges::sort(faults);
  return {true, needs_replacement ? "NeedsReplacement" : condition_reason_for(action),
          join_some(std::move(faults), ", ", most_cards_named)};
}

}  // namespace

std::optional<api::SetGpuHealth> plan_gpu_health(const fleet::Fleet& fleet, const api::Node& node, Time now) {
  if (fleet.is_forbidden(api::Kind::HealthReport) ||
      fleet.unreadable().contains({api::Kind::HealthReport, node.meta.ref()}))
    return std::nullopt;
  std::optional<api::Condition> wanted;
  if (const api::HealthReport* report = find_in(fleet.health_reports(), node.meta.name)) {
    api::CommonStatus stored;
    if (node.gpu_health) stored.conditions = {*node.gpu_health};
    // A Node's conditions have no observed generation.
    wanted = condition(api::conditions::gpu_unhealthy, gpu_health_value(*report), api::Meta{}, stored, now);
  }
  if (wanted == node.gpu_health) return std::nullopt;
  return api::SetGpuHealth{node.meta, std::move(wanted)};
}

}  // namespace dray::plan
