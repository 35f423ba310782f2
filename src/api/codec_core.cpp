#include <algorithm>

#include "api/codec.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

struct Container {
  Field field;
  ContainerRole role;
};

std::vector<Container> containers_of(const Field& spec) {
  std::vector<Container> containers;
  for (const Field& field : spec["initContainers"].items()) {
    const bool sidecar = field["restartPolicy"].view() == "Always";
    containers.push_back({.field = field, .role = sidecar ? ContainerRole::Sidecar : ContainerRole::Init});
  }
  for (const Field& field : spec["containers"].items()) {
    containers.push_back({.field = field, .role = ContainerRole::Main});
  }
  return containers;
}

PodClaim read_pod_claim(const Field& entry, const Field& root) {
  const std::string_view alias = entry["name"].view();
  PodClaim claim{.name = entry["resourceClaimName"].text(), .from_template = entry["resourceClaimTemplateName"].text()};
  claim.generated = claim.name.empty();
  for (const Field& status : root["status"]["resourceClaimStatuses"].items()) {
    if (claim.generated && status["name"].view() == alias) claim.name = status["resourceClaimName"].text();
  }
  for (const auto& [container, role] : containers_of(root["spec"])) {
    for (const Field& use : container["resources"]["claims"].items()) {
      if (use["name"].view() != alias) continue;
      claim.containers.push_back(
          {.container = container["name"].text(), .role = role, .request = use["request"].text()});
    }
  }
  return claim;
}

/// The claim that the scheduler made for limits such as nvidia.com/gpu. The pod's spec does not mention it.
PodClaim read_extended_claim(const Field& status, const Field& spec) {
  PodClaim claim{.name = status["resourceClaimName"].text(), .generated = true, .extended = true};
  for (const auto& [container, role] : containers_of(spec)) {
    for (const Field& mapping : status["requestMappings"].items()) {
      if (mapping["containerName"].view() != container["name"].view()) continue;
      claim.containers.push_back(
          {.container = container["name"].text(), .role = role, .request = mapping["requestName"].text()});
    }
  }
  return claim;
}

std::vector<PluginUse> read_plugin_uses(const Field& root) {
  const Field status = root["status"];
  std::vector<PluginUse> uses;
  for (const auto& [container, role] : containers_of(root["spec"])) {
    const std::string name = container["name"].text();
    for (const auto& [resource, amount] : container["resources"]["limits"].members()) {
      if (!is_extended_resource(resource) || read_quantity(amount).nanos() <= 0) continue;
      const auto mappings = status["extendedResourceClaimStatus"]["requestMappings"].items();
      if (find_by(mappings, resource, [](const Field& each) { return each["resourceName"].view(); })) continue;
      const auto reports = status[role == ContainerRole::Main ? "containerStatuses" : "initContainerStatuses"].items();
      const Field* report = find_by(reports, name, [](const Field& each) { return each["name"].view(); });
      uses.push_back({.container = name,
                      .role = role,
                      .resource = std::string(resource),
                      .is_stopped = report && !(*report)["state"]["running"],
                      .has_restarted = report && (*report)["restartCount"].integer() > 0});
    }
  }
  return uses;
}

Phase read_phase(std::string_view phase) {
  if (phase == "Succeeded" || phase == "Failed") return Phase::Finished;
  return phase == "Pending" ? Phase::Pending : Phase::Running;
}

/// A limit stands in for a request that is not given.
Entries<Quantity> read_requests(const Field& resources) {
  Entries<Quantity> requests = resources["requests"].map(read_quantity);
  requests.merge(resources["limits"].map(read_quantity));
  return requests;
}

/// An init container runs beside the sidecars before it; all the others run together.
Entries<Quantity> read_pod_requests(const Field& spec) {
  Entries<Quantity> total;
  Entries<Quantity> peak;
  for (const auto& [container, role] : containers_of(spec)) {
    for (const auto& [name, amount] : read_requests(container["resources"])) {
      const Quantity together = total[name] + amount;
      peak[name] = std::max(peak[name], together);
      if (role != ContainerRole::Init) total[name] = together;
    }
  }
  for (const auto& [name, amount] : spec["resources"]["requests"].map(read_quantity)) peak[name] = amount;
  for (const auto& [name, amount] : spec["overhead"].map(read_quantity)) peak[name] = peak[name] + amount;
  keep_if(peak, [](const auto& entry) { return entry.second.nanos() > 0; });
  return peak;
}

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

LabelRequirement read_requirement(const Field& field) {
  constexpr std::array<std::string_view, 6> operators{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  const auto op = enum_named<LabelRequirement::Operator>(operators, field["operator"].view());
  if (!op) field.refuse("the operator must be one of " + join(operators, ", "));
  return {.key = field.required("key"), .op = *op, .values = field["values"].list(&Field::loose_text)};
}

Placement read_placement(const Field& root) {
  const Field spec = root["spec"];
  return {.node_labels = read_exact_labels(spec["nodeSelector"]),
          .affinity =
              read_node_selector(spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]),
          .gates = spec["schedulingGates"].list([](const Field& gate) { return gate["name"].text(); }),
          .scheduler_message = condition_of(root, "PodScheduled")["message"].text()};
}

std::string read_side_door(const Field& spec) {
  for (const auto& [container, role] : containers_of(spec)) {
    for (const Field& variable : container["env"].items()) {
      const bool opens = !contains(std::array{"", "void", "none"}, variable["value"].loose_text());
      if (opens && variable["name"].view() == "NVIDIA_VISIBLE_DEVICES") return "the variable NVIDIA_VISIBLE_DEVICES";
    }
  }
  for (const Field& volume : spec["volumes"].items()) {
    const std::string path = volume["hostPath"]["path"].text();
    if (path.starts_with("/dev/nvidia") || path.starts_with("/dev/dri") || path == "/dev/kfd")
      return "the host path " + path;
  }
  return "";
}

bool read_foreign_cordon(const Field& root) {
  const auto managers = root["metadata"]["managedFields"].items();
  const auto has_cordoned = [](const Field& entry) {
    return static_cast<bool>(entry["fieldsV1"]["f:spec"]["f:unschedulable"]);
  };
  return std::ranges::any_of(
      managers, [&](const Field& entry) { return has_cordoned(entry) && entry["manager"].view() != "dray"; });
}

/// Equal for a DaemonSet's template and its copy in a revision, which has other key order and a "$patch".
std::string canonical(const Field& field) {
  if (field.raw() && field.raw()->is_array()) return "[" + join(field.items(), ",", canonical) + "]";
  if (!field.is_object()) return field ? to_compact_json(*field.raw()) : "";
  std::set<std::string> members;
  for (const auto& [key, member] : field.members()) {
    if (member && key != "$patch") members.insert(fmt::format("{}:{}", key, canonical(member)));
  }
  return "{" + join(members, ",") + "}";
}

}  // namespace

DaemonSet read_daemon_set(const Field& root) {
  return {.meta = read_meta(root),
          .on_delete = root["spec"]["updateStrategy"]["type"].view() == "OnDelete",
          .template_digest = digest(canonical(root["spec"]["template"])),
          .placement = read_placement(root["spec"]["template"]),
          .tolerations = root["spec"]["template"]["spec"]["tolerations"].list(read_toleration)};
}

Revision read_revision(const Field& root) {
  Revision revision{.meta = read_meta(root), .number = root["revision"].integer()};
  // Other controllers keep data of any shape in theirs.
  const Owner* owner = revision.meta.controller();
  if (owner && owner->kind == "DaemonSet" && owner->api_version == "apps/v1")
    revision.template_digest = digest(canonical(root["data"]["spec"]["template"]));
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
  return {.meta = read_meta(root),
          .unschedulable = root["spec"]["unschedulable"].flag(),
          .taints = root["spec"]["taints"].list(read_taint),
          .ready = !ready || is_true(ready),
          .allocatable = root["status"]["allocatable"].map(read_quantity),
          .cordon_is_foreign = root["spec"]["unschedulable"].flag() && read_foreign_cordon(root)};
}

Pod read_pod(const Field& root) {
  const Field spec = root["spec"];
  const Field status = root["status"];

  const auto is_empty_dir = [](const Field& volume) { return static_cast<bool>(volume["emptyDir"]); };
  Pod pod{.meta = read_meta(root),
          .node = spec["nodeName"].text(),
          .phase = read_phase(status["phase"].view()),
          .ready = is_true(condition_of(root, "Ready")),
          .has_empty_dir = std::ranges::any_of(spec["volumes"].items(), is_empty_dir),
          .is_rejected = status["reason"].view() == "UnexpectedAdmissionError",
          .claims = spec["resourceClaims"].list([&](const Field& entry) { return read_pod_claim(entry, root); }),
          .plugin_uses = read_plugin_uses(root),
          .tolerations = spec["tolerations"].list(read_toleration),
          .requests = read_pod_requests(spec),
          .runtime_class = spec["runtimeClassName"].text(),
          .side_door = read_side_door(spec),
          .can_finish = spec["restartPolicy"].view() == "Never" || spec["restartPolicy"].view() == "OnFailure",
          .ready_since = condition_of(root, "Ready")["lastTransitionTime"].time()};
  if (pod.node.empty()) pod.placement = read_placement(root);
  if (const Field extended = status["extendedResourceClaimStatus"]) {
    pod.claims.push_back(read_extended_claim(extended, spec));
  }
  return pod;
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
