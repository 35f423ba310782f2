#include "api/node_operation.h"

#include "api/codec/codec.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

Step read_step(const Field& field) {
  const auto step = enum_named<Step>(step_names, field.view());
  if (!step) field.refuse("unknown step");
  return *step;
}

CardCounts read_card_counts(const Field& list) {
  CardCounts counts;
  for (const Field& entry : list.items())
    counts[{entry["driver"].text(), entry["model"].text()}] = entry["count"].count();
  return counts;
}

json::object card_count_json(const CardCounts::value_type& entry) {
  return {{"driver", entry.first.driver}, {"model", entry.first.name}, {"count", entry.second}};
}

RepairRecord read_repair_record(const Field& field) {
  return {.card = field.required("card"),
          .attempt = field["attempt"].count(),
          .reboots = field["reboots"].flag(),
          .boot_id = field["bootID"].text(),
          .result = read_enum<AttemptResult>(field["result"], attempt_result_names),
          .message = field["message"].text()};
}

json::object repair_record_json(const std::string& name, const RepairRecord& record) {
  json::object out{{"name", name},
                   {"card", record.card},
                   {"attempt", record.attempt},
                   {"bootID", record.boot_id},
                   {"result", attempt_result_names.at(std::to_underlying(record.result))}};
  set_if_any(out, "reboots", record.reboots);
  set_if_any(out, "message", json::string(record.message));
  return out;
}

NodeOperationRecord read_node_record(const Field& field) {
  const Field repair = field["repair"];
  return {.owner = repair ? repair.required("name") : field.required("upgrade"),
          .uid = field["uid"].text(),
          .step = read_step(field["step"]),
          .cordoned_at = field["cordonedAt"].time().value_or(Time{}),
          .since = field["since"].time(),
          .paused = field["paused"].map(&Field::shared),
          .operands = read_set(field["operands"]),
          .operands_with_claims = read_set(field["operandsWithClaims"]),
          .stale_plugins = field["stalePlugins"].map(&Field::shared),
          .has_foreign_cordon = field["foreignCordon"].flag(),
          .devices = field["devices"].named(&Field::count),
          .cards = read_card_counts(field["cards"]),
          .failure = field["failure"].text(),
          .attempt = field["attempt"].integer(),
          .repair = repair ? std::optional(read_repair_record(repair)) : std::nullopt};
}

std::string_view record_text_of(const Meta& node) {
  return node.annotation(node.annotation(keys::upgrade).empty() ? keys::repair : keys::upgrade);
}

}  // namespace

bool has_operation_record(const Meta& node) { return !record_text_of(node).empty(); }

std::optional<NodeOperationRecord> operation_record_of(const Meta& node) {
  const std::string_view text = record_text_of(node);
  if (text.empty()) return std::nullopt;
  return read_json(text, read_node_record).value_or(NodeOperationRecord{});
}

void set_operation_record(Meta& node, const NodeOperationRecord& record) {
  json::object out;
  if (record.repair) {
    out["repair"] = repair_record_json(record.owner, *record.repair);
  } else {
    out["upgrade"] = record.owner;
  }
  out["uid"] = record.uid;
  out["step"] = name_of(record.step);
  out["cordonedAt"] = format_time(record.cordoned_at);
  set_if_any(out, "since", to_json(record.since));
  set_if_any(out, "paused", object_of(record.paused, std::identity{}));
  set_if_any(out, "operands", array_of(record.operands, std::identity{}));
  set_if_any(out, "operandsWithClaims", array_of(record.operands_with_claims, std::identity{}));
  set_if_any(out, "stalePlugins", object_of(record.stale_plugins, std::identity{}));
  set_if_any(out, "foreignCordon", record.has_foreign_cordon);
  set_if_any(out, "devices", object_of(record.devices, std::identity{}));
  set_if_any(out, "cards", array_of(record.cards, card_count_json));
  set_if_any(out, "failure", json::string(record.failure));
  if (record.attempt != 0) out["attempt"] = record.attempt;
  node.annotations[record.repair ? keys::repair : keys::upgrade] = to_compact_json(out);
}

std::optional<RepairOrder> order_in(const NodeOperationRecord& record) {
  if (!record.repair || !contains(std::array{Step::Reset, Step::Reboot, Step::Verify}, record.step))
    return std::nullopt;
  return RepairOrder{.id = fmt::format("{}/{}/{}", record.uid, record.repair->attempt, name_of(record.step)),
                     .step = record.step,
                     .card = record.repair->card,
                     .boot_id = record.repair->boot_id};
}

}  // namespace dray::api
