#include "api/codec/codec.h"
#include "api/codec/drain_rules.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

json::object key_json(const DeviceKey& key) {
  return {{"driver", key.pool.driver}, {"pool", key.pool.name}, {"device", key.name}};
}

DeviceTaintSpec read_taint_spec(const Field& field) {
  return {.selector = read_selector(field["selector"]),
          .taint = read_taint(field["taint"]),
          .reason = field["reason"].text(),
          .start_at = field["startAt"].time(),
          .expires_at = field["expiresAt"].time(),
          .override_limit = field["overrideLimit"].flag(),
          .eviction = read_eviction_policy(field["eviction"])};
}

LateCard read_late_card(const Field& field) {
  return {.card = field["card"].text(), .evicting_since = field["evictingSince"].time().value_or(Time{})};
}

json::object late_card_json(const LateCard& late) {
  return {{"card", late.card}, {"evictingSince", format_time(late.evicting_since)}};
}

HolderStatus read_holder(const Field& field) {
  return {.ns = field["namespace"].text(),
          .pod = field["name"].text(),
          .uid = field["uid"].text(),
          .claim = field["claim"].text(),
          .device = read_device_key(field),
          .hold = enum_named<HoldReason>(hold_names, field["hold"].view()).value_or(HoldReason::Refused),
          .message = field["message"].text(),
          .deadline = field["deadline"].time()};
}

json::object holder_json(const HolderStatus& holder) {
  json::object out = key_json(holder.device);
  out["namespace"] = holder.ns;
  set_if_any(out, "name", json::string(holder.pod));
  set_if_any(out, "uid", json::string(holder.uid));
  out["claim"] = holder.claim;
  out["hold"] = name_of(holder.hold);
  out["message"] = holder.message;
  set_if_any(out, "deadline", to_json(holder.deadline));
  return out;
}

DeviceTaintStatus read_status(const Field& field) {
  DeviceTaintStatus status{read_common_status(field)};
  status.devices = field["devices"].list(read_identity);
  status.pods_left = field["podsLeft"].count();
  status.pods = field["pods"].list(read_holder);
  status.in_force_since = field["inForceSince"].time();
  status.evicting_since = field["evictingSince"].time();
  status.late_cards = field["lateCards"].list(read_late_card);
  status.expires_at = field["expiresAt"].time();
  status.scheduler_ignores_taints = field["schedulerIgnoresTaints"].flag();
  status.ignores_tolerations = field["ignoresTolerations"].flag();
  if (const Field admitted = field["admitted"]) {
    status.admitted = {.selector_digest = admitted["selectorDigest"].text(),
                       .nodes = admitted["nodes"].count(),
                       .covers_whole_cards = admitted["wholeCards"].flag()};
  }
  return status;
}

}  // namespace

DeviceIdentity read_identity(const Field& field) {
  return {.key = read_device_key(field),
          .node = field["node"].text(),
          .id = field["id"].text(),
          .parent_id = field["parentID"].text(),
          .pci_address = PciAddress::parse(field["pciAddress"].view()),
          .model = field["model"].text()};
}

json::object identity_json(const DeviceIdentity& identity) {
  json::object out = key_json(identity.key);
  set_if_any(out, "node", json::string(identity.node));
  set_if_any(out, "id", json::string(identity.id));
  set_if_any(out, "parentID", json::string(identity.parent_id));
  if (identity.pci_address) out["pciAddress"] = identity.pci_address->text();
  set_if_any(out, "model", json::string(identity.model));
  return out;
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

EvictionPolicy read_eviction_policy(const Field& field) {
  return {.consent = read_consent(field),
          .ignore_budgets_after = read_duration(field["ignoreBudgetsAfter"]),
          .ignore_budgets_from = field["ignoreBudgetsFrom"].time(),
          .wait_for_jobs = read_duration(field["waitForJobs"]).value_or(Duration{}),
          .wait_for_jobs_from = field["waitForJobsFrom"].time(),
          .evict_tolerating = field["evictTolerating"].flag()};
}

json::object eviction_policy_json(const EvictionPolicy& policy) {
  json::object out = consent_json(policy.consent);
  if (policy.ignore_budgets_after) out["ignoreBudgetsAfter"] = format_duration(*policy.ignore_budgets_after);
  set_if_any(out, "ignoreBudgetsFrom", to_json(policy.ignore_budgets_from));
  if (policy.wait_for_jobs > Duration{}) out["waitForJobs"] = format_duration(policy.wait_for_jobs);
  set_if_any(out, "waitForJobsFrom", to_json(policy.wait_for_jobs_from));
  set_if_any(out, "evictTolerating", policy.evict_tolerating);
  return out;
}

Consent read_consent(const Field& eviction) {
  return {.force = eviction["force"].flag(),
          .delete_empty_dir_data = eviction["deleteEmptyDirData"].flag(),
          .ignore_daemon_sets = eviction["ignoreDaemonSets"].flag(),
          .ignore_other_holders = eviction["ignoreOtherHolders"].flag()};
}

json::object consent_json(const Consent& consent) {
  json::object eviction;
  set_if_any(eviction, "force", consent.force);
  set_if_any(eviction, "deleteEmptyDirData", consent.delete_empty_dir_data);
  set_if_any(eviction, "ignoreDaemonSets", consent.ignore_daemon_sets);
  set_if_any(eviction, "ignoreOtherHolders", consent.ignore_other_holders);
  return eviction;
}

DeviceTaint read_device_taint(const Field& root) {
  return {.meta = read_meta(root), .spec = read_taint_spec(root["spec"]), .status = read_status(root["status"])};
}

DeviceSelector read_selector(const Field& field) {
  return {.ids = field["ids"].texts(),
          .node = field["node"].text(),
          .node_labels = read_label_selector(field["nodeSelector"]),
          .filter = read_filter(field),
          .all = field["all"].flag()};
}

json::object selector_json(const DeviceSelector& selector) {
  json::object out = filter_json(selector.filter);
  set_if_any(out, "ids", array_of(selector.ids, std::identity{}));
  set_if_any(out, "node", json::string(selector.node));
  set_if_any(out, "nodeSelector", label_selector_json(selector.node_labels));
  set_if_any(out, "all", selector.all);
  return out;
}

CommonStatus read_common_status(const Field& status) {
  return {.observed_generation = status["observedGeneration"].integer(),
          .conditions = status["conditions"].list(read_condition),
          .matched = status["matchedDevices"].count()};
}

json::object common_status_json(const CommonStatus& status) {
  return {{"observedGeneration", status.observed_generation},
          {"conditions", array_of(status.conditions, condition_json)},
          {"matchedDevices", status.matched}};
}

json::object spec_json(const DeviceTaintSpec& spec) {
  json::object out{{"selector", selector_json(spec.selector)}, {"taint", taint_json(spec.taint)}};
  set_if_any(out, "reason", json::string(spec.reason));
  set_if_any(out, "startAt", to_json(spec.start_at));
  set_if_any(out, "expiresAt", to_json(spec.expires_at));
  set_if_any(out, "overrideLimit", spec.override_limit);
  set_if_any(out, "eviction", eviction_policy_json(spec.eviction));
  return out;
}

json::object status_json(const DeviceTaintStatus& status) {
  json::object out = common_status_json(status);
  out["podsLeft"] = status.pods_left;
  set_if_any(out, "schedulerIgnoresTaints", status.scheduler_ignores_taints);
  set_if_any(out, "ignoresTolerations", status.ignores_tolerations);
  set_if_any(out, "devices", array_of(status.devices, identity_json));
  set_if_any(out, "pods", array_of(status.pods, holder_json));
  set_if_any(out, "inForceSince", to_json(status.in_force_since));
  set_if_any(out, "evictingSince", to_json(status.evicting_since));
  set_if_any(out, "lateCards", array_of(status.late_cards, late_card_json));
  set_if_any(out, "expiresAt", to_json(status.expires_at));
  if (status.admitted) {
    out["admitted"] = {{"selectorDigest", status.admitted->selector_digest}, {"nodes", status.admitted->nodes}};
    set_if_any(out["admitted"].as_object(), "wholeCards", status.admitted->covers_whole_cards);
  }
  return out;
}

}  // namespace dray::api
