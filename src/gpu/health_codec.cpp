// The stored form of health records. Later releases must go on reading it.

#include "api/codec/codec.h"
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

FaultAction read_action(const api::Field& field, FaultAction otherwise) {
  return enum_named<FaultAction>(api::fault_action_names, field.view()).value_or(otherwise);
}

/// The first format has only "needsReset". The two actions are stored where they differ from what that implies.
FaultAction implied_action(bool needs_reset) { return needs_reset ? FaultAction::Reset : FaultAction::None; }

GpuFault read_fault(const api::Field& field) {
  const std::string_view cause = field["cause"].view();
  const FaultAction implied = implied_action(field["needsReset"].flag());
  return {.cause = cause_named(cause).value_or(FaultCause::RecoveryAction),
          .error = {scheme_named(cause).value_or(ErrorScheme::Xid), static_cast<unsigned>(field["xid"].count())},
          .since = field["since"].time().value_or(Time()),
          .action = read_action(field["action"], implied),
          .awaited = read_action(field["awaited"], implied),
          .is_remedied = field["remedied"].flag(),
          .detail = field["detail"].text(),
          .is_chronic = field["chronic"].flag(),
          .energy = read_counter(field["energy"]),
          .taint_node_uid = field["taintedFor"].text()};
}

json::object fault_json(const GpuFault& fault) {
  json::object out{{"cause", fault.cause_name()}, {"xid", fault.error.number}, {"since", format_time(fault.since)}};
  const bool needs_reset = fault.awaited != FaultAction::None;
  api::set_if_any(out, "needsReset", needs_reset);
  if (fault.action != implied_action(needs_reset)) out["action"] = api::name_of(fault.action);
  if (fault.awaited != implied_action(needs_reset)) out["awaited"] = api::name_of(fault.awaited);
  api::set_if_any(out, "remedied", fault.is_remedied);
  api::set_if_any(out, "detail", json::string(fault.detail));
  api::set_if_any(out, "chronic", fault.is_chronic);
  api::set_if_any(out, "energy", counter_json(fault.energy));
  api::set_if_any(out, "taintedFor", json::string(fault.taint_node_uid));
  return out;
}

constexpr std::array<std::string_view, 3> whereabouts_names{"Here", "PassedThrough", "Removed"};

HealthRecord read_record(const api::Field& field) {
  HealthRecord record{
      .strikes = field["strikes"].list([](const api::Field& each) { return each.time().value_or(Time()); }),
      .past = {.vendor = field["vendor"].view() == "AMD" ? Vendor::Amd : Vendor::Nvidia,
               .facts = api::read_card_facts(field["facts"]),
               .amd_identity = {.serial_number = field["serialNumber"].text(), .unique_id = field["uniqueID"].text()},
               .nvlinks = static_cast<std::uint32_t>(field["nvlinks"].count()),
               .pcie_width = static_cast<unsigned>(field["pcieWidth"].count()),
               .resets_with_peers = field["resetsWithPeers"].flag(),
               .whereabouts =
                   enum_named<Whereabouts>(whereabouts_names, field["whereabouts"].view()).value_or(Whereabouts::Here)},
      .awaits_ecc_baseline = field["awaitsEccBaseline"].flag(),
      .boot_id = field["bootID"].text(),
      .bus_id = field["busID"].text(),
      .ecc_errors = read_counter(field["eccErrors"]),
      .next_kernel_record = field["nextKernelRecord"].count(),
      .has_recovery_action = field["hasRecoveryAction"].flag(),
      .is_persistent = field["persistent"].flag()};
  if (field["ailment"]) record.fault = read_fault(field["ailment"]);
  if (field["index"]) record.index = static_cast<unsigned>(field["index"].count());
  if (field["minor"]) record.minor = static_cast<unsigned>(field["minor"].count());
  return record;
}

json::object record_json(const HealthRecord& record) {
  json::object out{{"bootID", record.boot_id}};
  if (record.fault) out["ailment"] = fault_json(*record.fault);
  if (record.index) out["index"] = *record.index;
  api::set_if_any(out, "strikes", api::array_of(record.strikes, format_time));
  api::set_if_any(out, "busID", json::string(record.bus_id));
  api::set_if_any(out, "eccErrors", counter_json(record.ecc_errors));
  api::set_if_any(out, "awaitsEccBaseline", record.awaits_ecc_baseline);
  if (record.next_kernel_record != 0) out["nextKernelRecord"] = record.next_kernel_record;
  api::set_if_any(out, "hasRecoveryAction", record.has_recovery_action);
  if (record.minor) out["minor"] = *record.minor;
  api::set_if_any(out, "persistent", record.is_persistent);
  const CardPast& past = record.past;
  if (past.vendor == Vendor::Amd) out["vendor"] = "AMD";
  api::set_if_any(out, "facts", api::card_facts_json(past.facts));
  api::set_if_any(out, "serialNumber", json::string(past.amd_identity.serial_number));
  api::set_if_any(out, "uniqueID", json::string(past.amd_identity.unique_id));
  if (past.nvlinks != 0) out["nvlinks"] = past.nvlinks;
  if (past.pcie_width != 0) out["pcieWidth"] = past.pcie_width;
  api::set_if_any(out, "resetsWithPeers", past.resets_with_peers);
  if (past.whereabouts != Whereabouts::Here)
    out["whereabouts"] = whereabouts_names.at(std::to_underlying(past.whereabouts));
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
