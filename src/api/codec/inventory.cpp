#include "api/codec/codec.h"
#include "base/text.h"

namespace dray::api {
namespace {

DriverTaint read_driver_taint(const Field& field) {
  return {.card = field["id"].text(),
          .device = field["device"].text(),
          .key = field.required("key"),
          .value = field["value"].text()};
}

json::object driver_taint_json(const DriverTaint& taint) {
  json::object out{{"key", taint.key}};
  set_if_any(out, "value", json::string(taint.value));
  set_if_any(out, "id", json::string(taint.card));
  set_if_any(out, "device", json::string(taint.device));
  return out;
}

PoolRecord read_pool_record(const Field& field) {
  return {.pool = {field.required("driver"), field.required("pool")},
          .devices = field["devices"].count(),
          .state = enum_named<PoolState>(pool_state_names, field["state"].view()).value_or(PoolState::Present),
          .since = field["since"].time(),
          .daemon_set = {field["daemonSet"]["namespace"].text(), field["daemonSet"]["name"].text()},
          .device_class = field["deviceClass"].text(),
          .woken_at = field["wokenAt"].time(),
          .repairs = field["repairs"].count(),
          .repaired_at = field["repairedAt"].time(),
          .repair_blocked = field["repairBlocked"].text(),
          .cards = field["cards"].list(read_identity),
          .driver_taints = field["driverTaints"].list(read_driver_taint)};
}

json::object record_json(const PoolRecord& record) {
  json::object out{{"driver", record.pool.driver},
                   {"pool", record.pool.name},
                   {"devices", record.devices},
                   {"state", name_of(record.state)}};
  set_if_any(out, "since", to_json(record.since));
  if (!record.daemon_set.name.empty())
    out["daemonSet"] = {{"namespace", record.daemon_set.ns}, {"name", record.daemon_set.name}};
  set_if_any(out, "deviceClass", json::string(record.device_class));
  set_if_any(out, "wokenAt", to_json(record.woken_at));
  if (record.repairs > 0) out["repairs"] = record.repairs;
  set_if_any(out, "repairedAt", to_json(record.repaired_at));
  set_if_any(out, "repairBlocked", json::string(record.repair_blocked));
  set_if_any(out, "cards", array_of(record.cards, identity_json));
  set_if_any(out, "driverTaints", array_of(record.driver_taints, driver_taint_json));
  return out;
}

/// The columns of `kubectl get`, which shows only the first value that a column's path finds.
json::object pool_columns_json(const std::vector<PoolRecord>& pools) {
  return {{"drivers", join(pools, ",", [](const PoolRecord& record) { return record.pool.driver; })},
          {"devices", join(pools, ",", [](const PoolRecord& record) { return std::to_string(record.devices); })},
          {"states", join(pools, ",", [](const PoolRecord& record) { return name_of(record.state); })}};
}

}  // namespace

Inventory read_inventory(const Field& root) {
  return {.meta = read_meta(root), .pools = root["status"]["pools"].list(read_pool_record)};
}

json::object status_json(const Inventory& inventory) {
  return {{"pools", array_of(inventory.pools, record_json)}, {"summary", pool_columns_json(inventory.pools)}};
}

}  // namespace dray::api
