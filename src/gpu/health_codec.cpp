// The stored form of health records. Later releases must go on reading it.

#include "api/json.h"
#include "base/lookup.h"
#include "gpu/health.h"

namespace dray::gpu {
namespace {

std::optional<double> read_counter(const api::Field& field) {
  return field ? std::optional(static_cast<double>(field.integer())) : std::nullopt;
}

json::value counter_json(std::optional<double> counter) {
  return counter ? json::value(static_cast<std::int64_t>(std::clamp(*counter, 0.0, 9e18))) : json::value();
}

Ailment read_ailment(const api::Field& field) {
  return {.cause = enum_named<Cause>(cause_names, field["cause"].view()).value_or(Cause::RecoveryAction),
          .xid = static_cast<Xid>(field["xid"].count()),
          .since = field["since"].time().value_or(Time()),
          .needs_reset = field["needsReset"].flag(),
          .is_chronic = field["chronic"].flag(),
          .energy = read_counter(field["energy"]),
          .tainted_for = field["taintedFor"].text()};
}

json::object ailment_json(const Ailment& ailment) {
  json::object out{{"cause", cause_names.at(std::to_underlying(ailment.cause))},
                   {"xid", ailment.xid},
                   {"since", format_time(ailment.since)}};
  api::set_if_any(out, "needsReset", ailment.needs_reset);
  api::set_if_any(out, "chronic", ailment.is_chronic);
  api::set_if_any(out, "energy", counter_json(ailment.energy));
  api::set_if_any(out, "taintedFor", json::string(ailment.tainted_for));
  return out;
}

HealthRecord read_record(const api::Field& field) {
  HealthRecord record{
      .strikes = field["strikes"].list([](const api::Field& each) { return each.time().value_or(Time()); }),
      .boot_id = field["bootID"].text(),
      .bus_id = field["busID"].text(),
      .ecc_errors = read_counter(field["eccErrors"]),
      .has_recovery_action = field["hasRecoveryAction"].flag()};
  if (field["ailment"]) record.ailment = read_ailment(field["ailment"]);
  if (field["index"]) record.index = static_cast<unsigned>(field["index"].count());
  return record;
}

json::object record_json(const HealthRecord& record) {
  json::object out{{"bootID", record.boot_id}};
  if (record.ailment) out["ailment"] = ailment_json(*record.ailment);
  if (record.index) out["index"] = *record.index;
  api::set_if_any(out, "strikes", api::array_of(record.strikes, format_time));
  api::set_if_any(out, "busID", json::string(record.bus_id));
  api::set_if_any(out, "eccErrors", counter_json(record.ecc_errors));
  api::set_if_any(out, "hasRecoveryAction", record.has_recovery_action);
  return out;
}

}  // namespace

std::string encode(const HealthRecords& records) {
  json::object out;
  out["cards"] = api::object_of(records, record_json);
  return api::to_compact_json(out);
}

Result<HealthRecords> decode_health(std::string_view text) {
  return api::read_json(text, [](const api::Field& root) { return root["cards"].named(read_record); });
}

}  // namespace dray::gpu
