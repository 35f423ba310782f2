#include "api/codec/codec.h"
#include "base/text.h"

namespace dray::api {
namespace {

constexpr auto text_facts =
    std::to_array<std::pair<std::string_view, std::string CardFacts::*>>({{"model", &CardFacts::model},
                                                                          {"serial", &CardFacts::serial},
                                                                          {"firmware", &CardFacts::firmware},
                                                                          {"driverVersion", &CardFacts::driver_version},
                                                                          {"pciAddress", &CardFacts::pci_address}});

constexpr auto counted_facts = std::to_array<std::pair<std::string_view, std::optional<std::int64_t> CardFacts::*>>(
    {{"correctedECCErrors", &CardFacts::corrected_ecc_errors},
     {"uncorrectedECCErrors", &CardFacts::uncorrected_ecc_errors},
     {"rowsRemappedForCorrected", &CardFacts::rows_remapped_for_corrected},
     {"rowsRemappedForUncorrected", &CardFacts::rows_remapped_for_uncorrected},
     {"retiredPages", &CardFacts::retired_pages}});

CardFault read_card_fault(const Field& field) {
  return {.code = field.required("code"),
          .message = field["message"].text(),
          .action = enum_named<FaultAction>(fault_action_names, field["action"].view()).value_or(FaultAction::Inspect),
          .since = field["since"].time().value_or(Time{}),
          .needs_replacement = field["needsReplacement"].flag()};
}

json::object card_fault_json(const CardFault& fault) {
  json::object out{{"code", fault.code},
                   {"message", fault.message},
                   {"action", name_of(fault.action)},
                   {"since", format_time(fault.since)}};
  set_if_any(out, "needsReplacement", fault.needs_replacement);
  return out;
}

HealthWarning read_health_warning(const Field& field) { return {field["code"].text(), field["message"].text()}; }

json::object health_warning_json(const HealthWarning& warning) {
  return {{"code", warning.code}, {"message", warning.message}};
}

CardHealth read_card_health(const Field& field) {
  return {.id = field.required("id"),
          .facts = read_card_facts(field["facts"]),
          .fault = field["fault"] ? std::optional(read_card_fault(field["fault"])) : std::nullopt,
          .warnings = field["warnings"].list(read_health_warning),
          .resets_with_peers = field["resetsWithPeers"].flag()};
}

json::object card_health_json(const CardHealth& card) {
  json::object out{{"id", card.id}};
  set_if_any(out, "facts", card_facts_json(card.facts));
  if (card.fault) out["fault"] = card_fault_json(*card.fault);
  set_if_any(out, "warnings", array_of(card.warnings, health_warning_json));
  set_if_any(out, "resetsWithPeers", card.resets_with_peers);
  return out;
}

AgentEndpoint read_agent_endpoint(const Field& field) {
  return {.pod = {field.required("namespace"), field.required("name")},
          .pod_uid = field["uid"].text(),
          .port = field["port"].integer(),
          .uses_tls = field["tls"].flag()};
}

json::object agent_endpoint_json(const AgentEndpoint& agent) {
  json::object out{{"namespace", agent.pod.ns}, {"name", agent.pod.name}, {"uid", agent.pod_uid}, {"port", agent.port}};
  set_if_any(out, "tls", agent.uses_tls);
  return out;
}

}  // namespace

const CardHealth* HealthReport::card(std::string_view id) const {
  return find_by(status.cards, true, [&](const CardHealth& each) { return equals_ignoring_case(each.id, id); });
}

CardFacts read_card_facts(const Field& field) {
  CardFacts facts{.has_remap_failure = field["remapFailure"].flag(),
                  .driver_errors = field["driverErrors"].named(&Field::count)};
  for (const auto& [name, member] : text_facts) facts.*member = field[name].loose_text();
  for (const auto& [name, member] : counted_facts) {
    if (field[name]) facts.*member = field[name].integer();
  }
  return facts;
}

json::object card_facts_json(const CardFacts& facts) {
  json::object out;
  for (const auto& [name, member] : text_facts) set_if_any(out, name, json::string(facts.*member));
  for (const auto& [name, member] : counted_facts) {
    if (const auto& count = facts.*member) out[name] = *count;
  }
  set_if_any(out, "remapFailure", facts.has_remap_failure);
  set_if_any(out, "driverErrors", object_of(facts.driver_errors, std::identity{}));
  return out;
}

HealthReport read_health_report(const Field& root) {
  const Field status = root["status"];
  HealthReport report{.meta = read_meta(root),
                      .status = {.boot_id = status["bootID"].text(),
                                 .allows_reset = status["allowsReset"].flag(),
                                 .allows_reboot = status["allowsReboot"].flag(),
                                 .cards = status["cards"].list(read_card_health),
                                 .warnings = status["warnings"].list(read_health_warning)}};
  if (const Field answer = status["answer"]) {
    report.status.answer = {.order = answer["order"].text(),
                            .state = read_enum<OrderState>(answer["state"], order_state_names),
                            .message = answer["message"].text()};
  }
  if (const Field agent = status["agentPod"]) report.status.agent = read_agent_endpoint(agent);
  if (const Field idle = status["idle"]) report.status.idle = read_idle_report(idle);
  return report;
}

json::object status_json(const HealthReportStatus& status) {
  json::object out{
      {"bootID", status.boot_id}, {"allowsReset", status.allows_reset}, {"allowsReboot", status.allows_reboot}};
  set_if_any(out, "cards", array_of(status.cards, card_health_json));
  set_if_any(out, "warnings", array_of(status.warnings, health_warning_json));
  if (const auto& answer = status.answer) {
    out["answer"] = {{"order", answer->order},
                     {"state", order_state_names.at(std::to_underlying(answer->state))},
                     {"message", answer->message}};
  }
  if (status.agent) out["agentPod"] = agent_endpoint_json(*status.agent);
  if (status.idle) out["idle"] = idle_report_json(*status.idle);
  return out;
}

}  // namespace dray::api
