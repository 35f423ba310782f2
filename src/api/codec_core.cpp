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
  PodClaim claim{.name = entry["resourceClaimName"].text()};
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

Phase read_phase(std::string_view phase) {
  if (phase == "Succeeded" || phase == "Failed") return Phase::Finished;
  return phase == "Pending" ? Phase::Pending : Phase::Running;
}

LabelSelector read_label_selector(const Field& field) {
  constexpr std::array<std::string_view, 4> operators{"In", "NotIn", "Exists", "DoesNotExist"};
  LabelSelector selector;
  for (const auto& [key, value] : field["matchLabels"].members()) {
    selector.push_back({.key = std::string(key), .values = {value.loose_text()}});
  }
  for (const Field& expression : field["matchExpressions"].items()) {
    const auto op = enum_named<LabelRequirement::Operator>(operators, expression["operator"].view());
    if (!op) expression.refuse("the operator must be one of " + join(operators, ", "));
    selector.push_back({.key = expression.required("key"), .op = *op, .values = expression["values"].texts()});
  }
  return selector;
}

}  // namespace

Node read_node(const Field& root) {
  return {.meta = read_meta(root),
          .unschedulable = root["spec"]["unschedulable"].flag(),
          .taints = root["spec"]["taints"].list(read_taint)};
}

Pod read_pod(const Field& root) {
  const Field spec = root["spec"];
  const Field status = root["status"];
  const auto is_ready = [](const Field& c) { return c["type"].view() == "Ready" && c["status"].view() == "True"; };
  const auto is_empty_dir = [](const Field& volume) { return static_cast<bool>(volume["emptyDir"]); };
  Pod pod{.meta = read_meta(root),
          .node = spec["nodeName"].text(),
          .phase = read_phase(status["phase"].view()),
          .ready = std::ranges::any_of(status["conditions"].items(), is_ready),
          .has_empty_dir = std::ranges::any_of(spec["volumes"].items(), is_empty_dir),
          .claims = spec["resourceClaims"].list([&](const Field& entry) { return read_pod_claim(entry, root); }),
          .tolerations = spec["tolerations"].list(read_toleration)};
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
