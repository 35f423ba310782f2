#include <algorithm>

#include "api/codec/codec.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

LabelRequirement read_requirement(const Field& field) {
  const auto op = enum_named<LabelRequirement::Operator>(label_operator_names, field["operator"].view());
  if (!op) field.refuse("the operator must be one of " + join(label_operator_names, ", "));
  return {.key = field.required("key"), .op = *op, .values = field["values"].list(&Field::loose_text)};
}

bool is_cordoned_by_others(const Field& root) {
  const Document skipped(root["metadata"]["managedFields"].to_value());
  const auto managers = Field(skipped).items();
  const auto has_cordoned = [](const Field& entry) {
    return static_cast<bool>(entry["fieldsV1"]["f:spec"]["f:unschedulable"]);
  };
  return std::ranges::any_of(
      managers, [&](const Field& entry) { return has_cordoned(entry) && entry["manager"].view() != "dray"; });
}

/// A form of a pod template that is the same for a DaemonSet and its ControllerRevision, although the revision has
/// another order of keys and a "$patch".
std::string canonical_form(const Field& field) {
  if (field.is_list()) return "[" + join(field.items(), ",", canonical_form) + "]";
  if (!field.is_object()) return field ? to_compact_json(field.to_value()) : "";
  std::set<std::string> members;
  for (const auto& [key, member] : field.members()) {
    if (member && key != "$patch") members.insert(fmt::format("{}:{}", key, canonical_form(member)));
  }
  return "{" + join(members, ",") + "}";
}

/// A node's capacity of extended resources. Hand-written files often give only `allocatable`, so that counts too.
Entries<Quantity> read_extended_capacity(const Field& status) {
  Entries<Quantity> capacity;
  for (const Field& amounts : {status["capacity"], status["allocatable"]}) {
    for (const auto& [name, amount] : amounts.members()) {
      if (is_extended_resource(name) && read_quantity(amount).nanos() > 0)
        capacity.emplace(name, read_quantity(amount));
    }
  }
  return capacity;
}

}  // namespace

Field condition_of(const Field& root, std::string_view type) {
  const auto conditions = root["status"]["conditions"].items();
  const Field* found = find_by(conditions, type, [](const Field& each) { return each["type"].view(); });
  return found ? *found : Field();
}

bool is_true(const Field& condition) { return equals_ignoring_case(condition["status"].loose_text(), "True"); }

LabelSelector read_exact_labels(const Field& labels) {
  LabelSelector selector;
  for (const auto& [key, value] : labels.members()) {
    selector.push_back({.key = std::string(key), .values = {value.loose_text()}});
  }
  return selector;
}

DaemonSet read_daemon_set(const Field& root) {
  return {.meta = read_meta(root),
          .on_delete = root["spec"]["updateStrategy"]["type"].view() == "OnDelete",
          .template_digest = digest(canonical_form(root["spec"]["template"])),
          .placement = read_placement(root["spec"]["template"]),
          .tolerations = root["spec"]["template"]["spec"]["tolerations"].list(read_toleration)};
}

Revision read_revision(const Field& root) {
  Revision revision{.meta = read_meta(root), .number = root["revision"].integer()};
  // The revisions of other controllers may hold data of any shape.
  const Owner* owner = revision.meta.controller();
  if (owner && owner->kind == "DaemonSet" && owner->api_version == "apps/v1")
    revision.template_digest = digest(canonical_form(root["data"]["spec"]["template"]));
  return revision;
}

LabelSelector read_label_selector(const Field& field) {
  LabelSelector selector = read_exact_labels(field["matchLabels"]);
  std::ranges::move(field["matchExpressions"].list(read_requirement), std::back_inserter(selector));
  return selector;
}

std::optional<NodeSelector> read_node_selector(const Field& field) {
  if (!field) return std::nullopt;
  return field["nodeSelectorTerms"].list([](const Field& term) {
    return NodeSelectorTerm{.labels = term["matchExpressions"].list(read_requirement),
                            .fields = term["matchFields"].list(read_requirement)};
  });
}

Node read_node(const Field& root) {
  const Field ready = condition_of(root, "Ready");
  const Field gpu_health = condition_of(root, conditions::gpu_unhealthy);
  return {.meta = read_meta(root),
          .unschedulable = root["spec"]["unschedulable"].flag(),
          .taints = root["spec"]["taints"].list(read_taint),
          .ready = !ready || is_true(ready),
          .allocatable = root["status"]["allocatable"].map(read_quantity),
          .extended_capacity = read_extended_capacity(root["status"]),
          .cordon_is_foreign = root["spec"]["unschedulable"].flag() && is_cordoned_by_others(root),
          .gpu_health = gpu_health ? std::optional(read_condition(gpu_health)) : std::nullopt,
          .boot_id = root["status"]["nodeInfo"]["bootID"].loose_text(),
          .reported_at = ready["lastHeartbeatTime"].time()};
}

KubeletStart read_kubelet_start(const Field& root) {
  return {.meta = read_meta(root),
          .node = root["involvedObject"]["name"].text(),
          .time = std::max(root["lastTimestamp"].time(), root["eventTime"].time()).value_or(Time{})};
}

Budget read_budget(const Field& root) {
  const Field status = root["status"];
  Budget budget{.meta = read_meta(root),
                .always_allows_unhealthy = root["spec"]["unhealthyPodEvictionPolicy"].view() == "AlwaysAllow",
                .disruptions_allowed = status["disruptionsAllowed"].integer(),
                .current_healthy = status["currentHealthy"].integer(),
                .desired_healthy = status["desiredHealthy"].integer()};
  if (const Field selector = root["spec"]["selector"]) budget.selector = read_label_selector(selector);
  for (const auto& [pod, since] : status["disruptedPods"].members()) budget.disrupted_pods.emplace_back(pod);
  return budget;
}

VolumeClaim read_volume_claim(const Field& root) {
  VolumeClaim claim{.meta = read_meta(root)};
  if (root["status"]["phase"].view() != "Bound")
    claim.selected_node = root["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].text();
  return claim;
}

Lease read_lease(const Field& root) {
  const Field spec = root["spec"];
  return {.meta = read_meta(root),
          .holder = spec["holderIdentity"].text(),
          .duration = std::chrono::seconds(spec["leaseDurationSeconds"].integer()),
          .acquired = spec["acquireTime"].time(),
          .renewed = spec["renewTime"].time(),
          .transitions = spec["leaseTransitions"].integer()};
}

json::object spec_json(const Lease& lease) {
  json::object out{{"holderIdentity", lease.holder},
                   {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(lease.duration).count()},
                   {"leaseTransitions", lease.transitions}};
  if (lease.acquired) out["acquireTime"] = format_micro_time(*lease.acquired);
  if (lease.renewed) out["renewTime"] = format_micro_time(*lease.renewed);
  return out;
}

json::value to_json(const Event& event) {
  const KindInfo& about = info(event.about_kind);
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", {{"generateName", "dray-"}}},
          {"involvedObject",
           {{"apiVersion", api_version(event.about_kind, about.versions.front())},
            {"kind", about.name},
            {"namespace", event.about.ns},
            {"name", event.about.name},
            {"uid", event.about_uid}}},
          {"type", event.warning ? "Warning" : "Normal"},
          {"reason", event.reason},
          {"message", truncate(printable(event.message), 1024)},
          {"source", {{"component", "dray"}}},
          {"reportingComponent", "dray.dev/controller"},
          {"firstTimestamp", format_time(event.time)},
          {"lastTimestamp", format_time(event.time)},
          {"count", 1}};
}

}  // namespace dray::api
