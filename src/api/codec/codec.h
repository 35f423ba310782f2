#pragma once

// Objects to and from JSON. Readers throw FieldError, so call them through read_fields.

#include <optional>
#include <string_view>

#include "api/encoding/field.h"
#include "api/object.h"
#include "base/lookup.h"

namespace dray::api {

/// Decodes an object of any API version that dray supports.
[[nodiscard]] Object read_object(Kind kind, const Field& root);

/// Like `read_object`, but gives an Unreadable for an object that cannot be decoded. It throws only if there is no
/// name.
[[nodiscard]] Object read_or_unreadable(Kind kind, const Field& root);

/// `dump_item` encodes an unreadable object for a dump. `read_dump_item` decodes that, and gives nothing for other
/// items.
[[nodiscard]] json::value dump_item(const Unreadable& object, std::string_view version);
[[nodiscard]] std::optional<Unreadable> read_dump_item(Kind kind, const Field& root);

/// Throws for the unknown fields and values that `read_object` would ignore in a DeviceTaint, a rule or a patch.
void check_manifest(Kind kind, const Field& root);

/// Encodes an object in order to create or replace it. Only for the kinds that dray models in full: slices, rules,
/// leases and its own resources.
[[nodiscard]] json::value to_json(const Object& object, std::string_view version);
[[nodiscard]] json::value to_json(const Event& event);

/// An absent field reads as the first of the names, and an unknown name is refused.
template <class Enum, std::size_t Size>
[[nodiscard]] Enum read_enum(const Field& field, const std::array<std::string_view, Size>& names) {
  if (!field) return Enum{};
  const std::optional<Enum> value = enum_named<Enum>(names, field.view());
  if (!value) field.refuse("unknown value");
  return *value;
}

[[nodiscard]] std::chrono::seconds read_seconds(const Field& field);
[[nodiscard]] std::set<std::string> read_set(const Field& field);
[[nodiscard]] EvictionPolicy read_eviction_policy(const Field& field);
[[nodiscard]] CardFacts read_card_facts(const Field& field);
[[nodiscard]] Meta read_meta(const Field& root);
[[nodiscard]] Attribute read_attribute(const Field& field);
[[nodiscard]] Amount read_amount(const Field& field);
[[nodiscard]] Quantity read_quantity(const Field& field);
[[nodiscard]] LabelSelector read_label_selector(const Field& field);
[[nodiscard]] std::optional<NodeSelector> read_node_selector(const Field& field);
[[nodiscard]] Taint read_taint(const Field& field);
[[nodiscard]] Toleration read_toleration(const Field& field);
[[nodiscard]] Consent read_consent(const Field& eviction);
[[nodiscard]] DeviceFilter read_filter(const Field& field);
[[nodiscard]] DeviceSelector read_selector(const Field& field);
[[nodiscard]] Condition read_condition(const Field& field);
[[nodiscard]] CommonStatus read_common_status(const Field& status);
[[nodiscard]] DeviceKey read_device_key(const Field& field);
/// The node that a node selector names, if it names exactly one.
[[nodiscard]] std::string read_single_node(const Field& selector);

/// The entry of status.conditions that has this type; empty if there is none.
[[nodiscard]] Field condition_of(const Field& root, std::string_view type);
[[nodiscard]] bool is_true(const Field& condition);
/// A selector that asks for each of these labels.
[[nodiscard]] LabelSelector read_exact_labels(const Field& labels);
/// Reads the placement of a pod or of a pod template.
[[nodiscard]] Placement read_placement(const Field& root);
[[nodiscard]] DeviceIdentity read_identity(const Field& field);
[[nodiscard]] json::object identity_json(const DeviceIdentity& identity);

[[nodiscard]] Node read_node(const Field& root);
[[nodiscard]] Pod read_pod(const Field& root);
/// A workload's pod template, as a pending pod that has the workload's name.
[[nodiscard]] Pod read_pod_template(const Field& root, const Meta& workload);
[[nodiscard]] Workload read_workload(Kind kind, const Field& root);
[[nodiscard]] Quota read_quota(const Field& root);
[[nodiscard]] KubeletStart read_kubelet_start(const Field& root);
[[nodiscard]] Warning read_warning(const Field& root);
[[nodiscard]] Budget read_budget(const Field& root);
[[nodiscard]] Job read_job(const Field& root);
[[nodiscard]] VolumeClaim read_volume_claim(const Field& root);
[[nodiscard]] Lease read_lease(const Field& root);
[[nodiscard]] Slice read_slice(const Field& root);
[[nodiscard]] Claim read_claim(const Field& root);
[[nodiscard]] ClaimTemplate read_claim_template(const Field& root);
[[nodiscard]] DeviceClass read_device_class(const Field& root);
[[nodiscard]] Rule read_rule(const Field& root);
[[nodiscard]] DeviceTaint read_device_taint(const Field& root);
[[nodiscard]] Patch read_patch(const Field& root);
[[nodiscard]] DaemonSet read_daemon_set(const Field& root);
[[nodiscard]] Revision read_revision(const Field& root);
[[nodiscard]] Upgrade read_upgrade(const Field& root);
[[nodiscard]] Inventory read_inventory(const Field& root);
[[nodiscard]] PluginReport read_plugin_report(const Field& root);
[[nodiscard]] Repair read_repair(const Field& root);
[[nodiscard]] HealthReport read_health_report(const Field& root);
[[nodiscard]] IdleReport read_idle_report(const Field& field);
[[nodiscard]] CardHistory read_card_history(const Field& root);

/// An object's apiVersion, kind and metadata.
[[nodiscard]] json::object header_json(Kind kind, const Meta& meta, std::string_view version);
[[nodiscard]] json::object taint_json(const Taint& taint);
[[nodiscard]] json::object consent_json(const Consent& consent);
[[nodiscard]] json::object eviction_policy_json(const EvictionPolicy& policy);
[[nodiscard]] json::object card_facts_json(const CardFacts& facts);
[[nodiscard]] json::object attribute_json(const Attribute& attribute);
[[nodiscard]] json::object amount_json(const Amount& amount);
[[nodiscard]] json::object filter_json(const DeviceFilter& filter);
[[nodiscard]] json::object selector_json(const DeviceSelector& selector);
[[nodiscard]] json::object condition_json(const Condition& condition);
[[nodiscard]] json::object common_status_json(const CommonStatus& status);
[[nodiscard]] json::object spec_json(const SliceSpec& spec, std::string_view version);
[[nodiscard]] json::object spec_json(const DeviceTaintSpec& spec);
[[nodiscard]] json::object spec_json(const PatchSpec& spec);
[[nodiscard]] json::object spec_json(const UpgradeSpec& spec);
[[nodiscard]] json::object spec_json(const PluginReportSpec& spec);
[[nodiscard]] json::object spec_json(const RepairSpec& spec);
[[nodiscard]] json::object spec_json(const Lease& lease);
[[nodiscard]] json::object status_json(const DeviceTaintStatus& status);
[[nodiscard]] json::object status_json(const PatchStatus& status);
[[nodiscard]] json::object status_json(const UpgradeStatus& status);
[[nodiscard]] json::object status_json(const Inventory& inventory);
[[nodiscard]] json::object status_json(const PluginReportStatus& status);
[[nodiscard]] json::object status_json(const RepairStatus& status);
[[nodiscard]] json::object status_json(const HealthReportStatus& status);
[[nodiscard]] json::object idle_report_json(const IdleReport& report);
[[nodiscard]] json::object status_json(const CardHistory& history);

}  // namespace dray::api
