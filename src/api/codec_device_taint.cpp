#include "api/codec.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

std::size_t read_count(const Field& field) {
  return static_cast<std::size_t>(std::max<std::int64_t>(field.integer(), 0));
}

json::object key_json(const DeviceKey& key) {
  return {{"driver", key.pool.driver}, {"pool", key.pool.name}, {"device", key.name}};
}

DeviceTaintSpec read_spec(const Field& field) {
  const Field selector = field["selector"];
  const Field eviction = field["eviction"];
  DeviceTaintSpec spec{.selector = {.ids = selector["ids"].texts(),
                                    .node = selector["node"].text(),
                                    .filter = read_filter(selector),
                                    .all = selector["all"].flag()},
                       .taint = read_taint(field["taint"]),
                       .reason = field["reason"].text(),
                       .expires_at = field["expiresAt"].time(),
                       .override_limit = field["overrideLimit"].flag(),
                       .eviction = {.force = eviction["force"].flag(),
                                    .delete_empty_dir_data = eviction["deleteEmptyDirData"].flag(),
                                    .ignore_daemon_sets = eviction["ignoreDaemonSets"].flag()}};
  if (const Field after = eviction["ignoreBudgetsAfter"]) {
    spec.eviction.ignore_budgets_after = after.unwrap(parse_duration(after.view()));
  }
  return spec;
}

Condition read_condition(const Field& field) {
  return {.type = field["type"].text(),
          .holds = field["status"].view() == "True",
          .reason = field["reason"].text(),
          .message = field["message"].text(),
          .since = field["lastTransitionTime"].time(),
          .observed_generation = field["observedGeneration"].integer()};
}

json::object condition_json(const Condition& condition) {
  return {{"type", condition.type},
          {"status", condition.holds ? "True" : "False"},
          {"reason", condition.reason},
          {"message", condition.message},
          {"lastTransitionTime", to_json(condition.since)},
          {"observedGeneration", condition.observed_generation}};
}

DeviceIdentity read_identity(const Field& field) {
  return {.key = read_device_key(field),
          .node = field["node"].text(),
          .id = field["id"].text(),
          .parent_id = field["parentID"].text()};
}

json::object identity_json(const DeviceIdentity& identity) {
  json::object out = key_json(identity.key);
  set_if_any(out, "node", json::string(identity.node));
  set_if_any(out, "id", json::string(identity.id));
  set_if_any(out, "parentID", json::string(identity.parent_id));
  return out;
}

Occupant read_occupant(const Field& field) {
  return {.ns = field["namespace"].text(),
          .pod = field["name"].text(),
          .uid = field["uid"].text(),
          .claim = field["claim"].text(),
          .device = read_device_key(field),
          .hold = enum_named<Hold>(hold_names, field["hold"].view()).value_or(Hold::Refused),
          .message = field["message"].text()};
}

json::object occupant_json(const Occupant& occupant) {
  json::object out = key_json(occupant.device);
  out["namespace"] = occupant.ns;
  set_if_any(out, "name", json::string(occupant.pod));
  set_if_any(out, "uid", json::string(occupant.uid));
  out["claim"] = occupant.claim;
  out["hold"] = name_of(occupant.hold);
  out["message"] = occupant.message;
  return out;
}

DeviceTaintStatus read_status(const Field& field) {
  DeviceTaintStatus status{.observed_generation = field["observedGeneration"].integer(),
                           .conditions = field["conditions"].list(read_condition),
                           .matched = read_count(field["matchedDevices"]),
                           .devices = field["devices"].list(read_identity),
                           .pods_left = read_count(field["podsLeft"]),
                           .pods = field["pods"].list(read_occupant),
                           .evicting_since = field["evictingSince"].time()};
  if (const Field admitted = field["admitted"]) {
    status.admitted = {.selector_digest = admitted["selectorDigest"].text(), .nodes = read_count(admitted["nodes"])};
  }
  return status;
}

}  // namespace

DeviceTaint read_device_taint(const Field& root) {
  return {.meta = read_meta(root), .spec = read_spec(root["spec"]), .status = read_status(root["status"])};
}

json::object spec_json(const DeviceTaintSpec& spec) {
  json::object selector = filter_json(spec.selector.filter);
  set_if_any(selector, "ids", array_of(spec.selector.ids, std::identity{}));
  set_if_any(selector, "node", json::string(spec.selector.node));
  set_if_any(selector, "all", spec.selector.all);

  json::object eviction;
  set_if_any(eviction, "force", spec.eviction.force);
  set_if_any(eviction, "deleteEmptyDirData", spec.eviction.delete_empty_dir_data);
  set_if_any(eviction, "ignoreDaemonSets", spec.eviction.ignore_daemon_sets);
  if (const auto after = spec.eviction.ignore_budgets_after) eviction["ignoreBudgetsAfter"] = format_duration(*after);

  json::object out{{"selector", std::move(selector)}, {"taint", taint_json(spec.taint)}};
  set_if_any(out, "reason", json::string(spec.reason));
  set_if_any(out, "expiresAt", to_json(spec.expires_at));
  set_if_any(out, "overrideLimit", spec.override_limit);
  set_if_any(out, "eviction", std::move(eviction));
  return out;
}

json::object status_json(const DeviceTaintStatus& status) {
  json::object out{{"observedGeneration", status.observed_generation},
                   {"conditions", array_of(status.conditions, condition_json)},
                   {"matchedDevices", status.matched},
                   {"podsLeft", status.pods_left}};
  set_if_any(out, "devices", array_of(status.devices, identity_json));
  set_if_any(out, "pods", array_of(status.pods, occupant_json));
  set_if_any(out, "evictingSince", to_json(status.evicting_since));
  if (status.admitted) {
    out["admitted"] = {{"selectorDigest", status.admitted->selector_digest}, {"nodes", status.admitted->nodes}};
  }
  return out;
}

}  // namespace dray::api
