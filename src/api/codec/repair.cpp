#include "api/codec/codec.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

RepairSpec read_repair_spec(const Field& field) {
  RepairSpec spec{.card = field.required("card"),
                  .node = field.required("node"),
                  .action = read_enum<RepairAction>(field["action"], repair_action_names),
                  .reason = field["reason"].text(),
                  .eviction = read_eviction_policy(field["eviction"]),
                  .override_limit = field["overrideLimit"].flag(),
                  .start_at = field["startAt"].time(),
                  .window = field["window"].text(),
                  .operand_labels = field["operandLabels"].texts(),
                  .is_automatic = field["automatic"].flag(),
                  .aborted = field["aborted"].flag()};
  for (const auto& [name, member] : repair_timeout_fields) {
    if (const Field given = field["timeoutSeconds"][name]) spec.timeouts.*member = read_seconds(given);
  }
  return spec;
}

RepairAttempt read_attempt(const Field& field) {
  return {.reboots = read_enum<RepairAction>(field["action"], repair_action_names) == RepairAction::Reboot,
          .drains_node = field["drainsNode"].flag(),
          .began = field["began"].time().value_or(Time{}),
          .result = read_enum<AttemptResult>(field["result"], attempt_result_names),
          .message = field["message"].text()};
}

json::object attempt_json(const RepairAttempt& attempt) {
  json::object out{{"action", name_of(attempt.reboots ? RepairAction::Reboot : RepairAction::Reset)},
                   {"began", format_time(attempt.began)},
                   {"result", attempt_result_names.at(std::to_underlying(attempt.result))}};
  set_if_any(out, "drainsNode", attempt.drains_node);
  set_if_any(out, "message", json::string(attempt.message));
  return out;
}

RepairStatus read_repair_status(const Field& field) {
  RepairStatus status{read_common_status(field)};
  if (field["step"]) status.step = read_enum<Step>(field["step"], step_names);
  status.since = field["since"].time();
  status.message = field["message"].text();
  status.began = field["began"].time();
  status.attempts = field["attempts"].list(read_attempt);
  if (field["outcome"]) status.outcome = read_enum<RepairOutcome>(field["outcome"], repair_outcome_names);
  status.ended = field["ended"].time();
  return status;
}

}  // namespace

Repair read_repair(const Field& root) {
  if (!root["spec"]) root.refuse("spec is missing");
  return {
      .meta = read_meta(root), .spec = read_repair_spec(root["spec"]), .status = read_repair_status(root["status"])};
}

json::object spec_json(const RepairSpec& spec) {
  json::object out{{"card", spec.card}, {"node", spec.node}, {"action", name_of(spec.action)}};
  set_if_any(out, "reason", json::string(spec.reason));
  set_if_any(out, "eviction", eviction_policy_json(spec.eviction));
  set_if_any(out, "overrideLimit", spec.override_limit);
  set_if_any(out, "startAt", to_json(spec.start_at));
  set_if_any(out, "window", json::string(spec.window));
  set_if_any(out, "operandLabels", array_of(spec.operand_labels, std::identity{}));
  json::object timeouts;
  for (const auto& [name, member] : repair_timeout_fields) {
    if (spec.timeouts.*member != RepairTimeouts{}.*member) timeouts[name] = (spec.timeouts.*member).count();
  }
  set_if_any(out, "timeoutSeconds", std::move(timeouts));
  set_if_any(out, "automatic", spec.is_automatic);
  set_if_any(out, "aborted", spec.aborted);
  return out;
}

json::object status_json(const RepairStatus& status) {
  json::object out = common_status_json(status);
  out.erase("matchedDevices");
  out["step"] = name_of(status.step);
  set_if_any(out, "since", to_json(status.since));
  set_if_any(out, "message", json::string(status.message));
  set_if_any(out, "began", to_json(status.began));
  set_if_any(out, "attempts", array_of(status.attempts, attempt_json));
  if (status.outcome) out["outcome"] = name_of(*status.outcome);
  set_if_any(out, "ended", to_json(status.ended));
  return out;
}

}  // namespace dray::api
