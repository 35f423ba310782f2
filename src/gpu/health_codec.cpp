// The stored form of health records. Later releases must go on reading it.

#include "api/encoding/json.h"
#include "gpu/health.h"

namespace dray::gpu {
namespace {

std::optional<double> read_counter(const api::Field& field) {
  return field ? std::optional(static_cast<double>(field.integer())) : std::nullopt;
}

json::value counter_json(std::optional<double> counter) {
  return counter ? json::value(static_cast<std::int64_t>(std::clamp(*counter, 0.0, 9e18))) : json::value();
}

/// A driver error is stored under the name of its scheme.
constexpr auto stored_causes = std::to_array<std::pair<std::string_view, FaultCause>>({
    {"xid", FaultCause::DriverError},
    {"ecc", FaultCause::Ecc},
    {"row-remap", FaultCause::RowRemap},
    {"lost", FaultCause::Lost},
    {"recovery-action", FaultCause::RecoveryAction},
});

FaultCause read_cause(const api::Field& field) {
  for (const auto& [name, cause] : stored_causes) {
    if (name == field.view()) return cause;
  }
  return FaultCause::RecoveryAction;
}

GpuFault read_fault(const api::Field& field) {
  return {.cause = read_cause(field["cause"]),
          .error = {ErrorScheme::Xid, static_cast<unsigned>(field["xid"].count())},
          .since = field["since"].time().value_or(Time()),
          .needs_reset = field["needsReset"].flag(),
          .is_chronic = field["chronic"].flag(),
          .energy = read_counter(field["energy"]),
          .taint_node_uid = field["taintedFor"].text()};
}

json::object fault_json(const GpuFault& fault) {
  json::object out{{"cause", fault.cause_name()}, {"xid", fault.error.number}, {"since", format_time(fault.since)}};
  api::set_if_any(out, "needsReset", fault.needs_reset);
  api::set_if_any(out, "chronic", fault.is_chronic);
  api::set_if_any(out, "energy", counter_json(fault.energy));
  api::set_if_any(out, "taintedFor", json::string(fault.taint_node_uid));
  return out;
}

HealthRecord read_record(const api::Field& field) {
  HealthRecord record{
      .strikes = field["strikes"].list([](const api::Field& each) { return each.time().value_or(Time()); }),
      .boot_id = field["bootID"].text(),
      .bus_id = field["busID"].text(),
      .ecc_errors = read_counter(field["eccErrors"]),
      .has_recovery_action = field["hasRecoveryAction"].flag()};
  if (field["ailment"]) record.fault = read_fault(field["ailment"]);
  if (field["index"]) record.index = static_cast<unsigned>(field["index"].count());
  return record;
}

json::object record_json(const HealthRecord& record) {
  json::object out{{"bootID", record.boot_id}};
  if (record.fault) out["ailment"] = fault_json(*record.fault);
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
