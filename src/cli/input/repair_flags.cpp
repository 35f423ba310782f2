#include "cli/input/repair_flags.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"

namespace dray::cli {
namespace {

Result<api::RepairAction> parse_repair_action(std::string_view text) {
  for (const auto action : {api::RepairAction::Auto, api::RepairAction::Reset, api::RepairAction::Reboot}) {
    if (equals_ignoring_case(trim(text), name_of(action))) return action;
  }
  return fail(Fault::BadInput, "\"{}\" is not one of auto, reset, reboot", text);
}

Result<> add_step_timeout(RepairFlags& flags, std::string_view text) {
  const auto sides = split(text, '=');
  const auto* step = find_by(api::repair_timeout_fields, true,
                             [&](const auto& field) { return equals_ignoring_case(field.first, sides.front()); });
  if (!step || sides.size() != 2) {
    return fail(Fault::BadInput, "\"{}\" is not STEP=DURATION, such as reset=20m; the steps are {}", text,
                join(api::repair_timeout_fields, ", ", [](const auto& field) { return field.first; }));
  }
  const std::chrono::seconds timeout = DRAY_TRY(parse_step_timeout(sides.back()));
  flags.timeouts.emplace_back(step->second, timeout);
  return {};
}

/// "always" takes an earlier window back.
Result<std::string> parse_repair_window(std::string_view text) {
  return equals_ignoring_case(trim(text), "always") ? "" : parse_window(text);
}

}  // namespace

void RepairFlags::declare(FlagSet& flags) {
  flags
      .value("--action", "ACTION", "reset, reboot, or auto: what the fault calls for, and a reboot if a reset fails",
             into(action, parse_repair_action))
      .completed_by([](const CompletionRequest&) { return completions_from(std::array{"auto", "reset", "reboot"}); });
  flags.value("--reason", "TEXT", "Why; shown to others, and in the card's history", into(reason, parse_reason));
  declare_start_time(flags, start_at);
  flags.value("--window", "WINDOW",
              R"(Evict, reset and reboot only then: "Mon-Fri 22:00-06:00 Europe/Berlin", or always)",
              into(window, parse_repair_window));
  eviction.declare(flags);
  flags.toggle("--override-limit", "Go ahead even if too much of the fleet would be out of service", override_limit);
  flags.value("--operand-label", "PATTERN",
              "Node labels that pause the operands which hold the card open, instead of NVIDIA's; may be repeated",
              appending_to(operand_labels));
  flags.value("--step-timeout", "STEP=DURATION",
              "For drain (24h), drainNode (30m), release (5m), reset (10m), reboot (90m), verify (30m) or return (10m)",
              [this](const std::string& text) { return add_step_timeout(*this, text); });
}

api::RepairSpec RepairFlags::applied_to(const api::Repair& repair, Time now) const {
  api::RepairSpec spec = repair.spec;
  if (action) {
    spec.action = *action;
    spec.is_automatic = false;
  }
  if (!reason.empty()) spec.reason = reason;
  if (start_at) spec.start_at = start_at;
  if (window) spec.window = *window;
  if (!operand_labels.empty()) spec.operand_labels = operand_labels;
  spec.override_limit = spec.override_limit || override_limit;
  for (const auto& [member, timeout] : timeouts) spec.timeouts.*member = timeout;
  const auto count_from =
      repair.status.began ? std::optional<Time>(std::chrono::ceil<std::chrono::seconds>(now)) : std::nullopt;
  spec.eviction = eviction.request.applied_to(spec.eviction, count_from);
  // A repair goes on by itself, so its consent stays even if it has no deadline, unless it now reaches the whole node.
  const bool widens = spec.action == api::RepairAction::Reboot && repair.spec.action != spec.action;
  spec.eviction.consent = eviction.request.consent.applied_to(widens ? api::Consent{} : repair.spec.eviction.consent);
  return spec;
}

}  // namespace dray::cli
