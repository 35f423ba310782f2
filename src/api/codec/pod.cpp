#include <algorithm>

#include "api/codec/codec.h"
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

std::vector<UnhealthyDevice> read_unhealthy_devices(const Field& status) {
  std::vector<UnhealthyDevice> devices;
  for (const std::string_view containers : {"initContainerStatuses", "containerStatuses"}) {
    for (const Field& container : status[containers].items()) {
      for (const Field& source : container["allocatedResourcesStatus"].items()) {
        for (const Field& resource : source["resources"].items()) {
          const UnhealthyDevice device{source["name"].text(), resource["resourceID"].text(),
                                       resource["message"].text()};
          if (resource["health"].view() == "Unhealthy" && !contains(devices, device)) devices.push_back(device);
        }
      }
    }
  }
  return devices;
}

std::optional<Time> read_running_since(const Field& status) {
  std::optional<Time> latest;
  for (const Field& container : status["containerStatuses"].items()) {
    const std::optional<Time> started = container["state"]["running"]["startedAt"].time();
    if (!started) return std::nullopt;
    latest = std::max(latest, started);
  }
  return latest;
}

Phase read_phase(std::string_view phase) {
  if (phase == "Succeeded" || phase == "Failed") return Phase::Finished;
  return phase == "Pending" ? Phase::Pending : Phase::Running;
}

/// A container's requests. As in Kubernetes, a resource that has only a limit requests that much.
Entries<Quantity> read_resource_requests(const Field& resources) {
  Entries<Quantity> requests = resources["requests"].map(read_quantity);
  requests.merge(resources["limits"].map(read_quantity));
  return requests;
}

/// The most that a pod needs at any time. An init container runs beside the sidecars before it; all others run
/// together.
Entries<Quantity> read_pod_requests(const Field& spec) {
  Entries<Quantity> total;
  Entries<Quantity> peak;
  for (const auto& [container, role] : containers_of(spec)) {
    for (const auto& [name, amount] : read_resource_requests(container["resources"])) {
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

bool is_mounted_only_as_shared_memory(const Field& spec, std::string_view volume) {
  bool is_mounted = false;
  for (const auto& [container, role] : containers_of(spec)) {
    for (const Field& mount : container["volumeMounts"].items()) {
      if (mount["name"].view() != volume) continue;
      if (mount["mountPath"].view() != "/dev/shm" && mount["mountPath"].view() != "/dev/shm/") return false;
      is_mounted = true;
    }
  }
  return is_mounted;
}

bool has_data_in_empty_dir(const Field& spec) {
  return std::ranges::any_of(spec["volumes"].items(), [&](const Field& volume) {
    const Field empty_dir = volume["emptyDir"];
    return empty_dir &&
           (empty_dir["medium"].view() != "Memory" || !is_mounted_only_as_shared_memory(spec, volume["name"].view()));
  });
}

std::vector<VisibleDevices> read_visible_devices(const Field& spec) {
  std::vector<VisibleDevices> variables;
  for (const auto& [container, role] : containers_of(spec)) {
    for (const Field& variable : container["env"].items()) {
      if (!is_visible_devices_variable(variable["name"].view())) continue;
      variables.push_back({variable["name"].text(), variable["valueFrom"] ? "all" : variable["value"].loose_text()});
    }
  }
  return variables;
}

std::vector<std::string> read_device_paths(const Field& spec) {
  std::vector<std::string> paths;
  for (const Field& volume : spec["volumes"].items()) {
    const std::string_view path = volume["hostPath"]["path"].view();
    if (is_device_path(path)) paths.emplace_back(path);
  }
  return paths;
}

std::vector<std::string> read_volume_claims(const Field& root) {
  std::vector<std::string> names;
  for (const Field& volume : root["spec"]["volumes"].items()) {
    if (const Field claim = volume["persistentVolumeClaim"]) names.push_back(claim["claimName"].text());
    if (volume["ephemeral"]) names.push_back(root["metadata"]["name"].text() + "-" + volume["name"].text());
  }
  return names;
}

bool has_other_constraints(const Field& root) {
  const Field spec = root["spec"];
  const auto has_host_port = [](const Container& container) {
    return std::ranges::any_of(container.field["ports"].items(),
                               [](const Field& port) { return port["hostPort"].integer() > 0; });
  };
  const auto is_required = [&](std::string_view affinity) {
    return !spec["affinity"][affinity]["requiredDuringSchedulingIgnoredDuringExecution"].items().empty();
  };
  const auto is_strict = [](const Field& spread) { return spread["whenUnsatisfiable"].view() == "DoNotSchedule"; };
  return !read_volume_claims(root).empty() || std::ranges::any_of(containers_of(spec), has_host_port) ||
         is_required("podAffinity") || is_required("podAntiAffinity") ||
         std::ranges::any_of(spec["topologySpreadConstraints"].items(), is_strict);
}

Startup read_startup(const Field& root) {
  const std::string_view scheduler = root["spec"]["schedulerName"].view();
  Startup startup{.scheduler = std::string(scheduler == "default-scheduler" ? "" : scheduler),
                  .has_other_constraints = has_other_constraints(root),
                  .has_sandbox = is_true(condition_of(root, "PodReadyToStartContainers")),
                  .rejection = root["status"]["message"].text()};
  for (const std::string_view containers : {"initContainerStatuses", "containerStatuses"}) {
    for (const Field& container : root["status"][containers].items()) {
      if (startup.waiting_reason.empty()) startup.waiting_reason = container["state"]["waiting"]["reason"].text();
    }
  }
  return startup;
}

Pod read_pod_with(Meta meta, const Field& root) {
  const Field spec = root["spec"];
  const Field status = root["status"];

  const Field annotations = root["metadata"]["annotations"];
  Pod pod{.meta = std::move(meta),
          .node = spec["nodeName"].text(),
          .phase = read_phase(status["phase"].view()),
          .ready = is_true(condition_of(root, "Ready")),
          .has_empty_dir = has_data_in_empty_dir(spec),
          .is_rejected = status["reason"].view() == "UnexpectedAdmissionError",
          .claims = spec["resourceClaims"].list([&](const Field& entry) { return read_pod_claim(entry, root); }),
          .plugin_uses = read_plugin_uses(root),
          .unhealthy_devices = read_unhealthy_devices(status),
          .tolerations = spec["tolerations"].list(read_toleration),
          .requests = read_pod_requests(spec),
          .runtime_class = spec["runtimeClassName"].text(),
          .visible_devices = read_visible_devices(spec),
          .device_paths = read_device_paths(spec),
          .pod_group = (spec["schedulingGroup"] ? spec["schedulingGroup"]["podGroupName"]
                                                : annotations[volcano_group_annotation])
                           .text(),
          .index_failures = parse_integer(annotations[index_failures_annotation].loose_text()).value_or(0),
          .is_tracked_by_job = contains(root["metadata"]["finalizers"].texts(), "batch.kubernetes.io/job-tracking"),
          .can_finish = spec["restartPolicy"].view() == "Never" || spec["restartPolicy"].view() == "OnFailure",
          .ready_since = condition_of(root, "Ready")["lastTransitionTime"].time(),
          .running_since = read_running_since(status)};
  if (pod.node.empty()) {
    pod.placement = read_placement(root);
  } else {
    pod.bound_at = condition_of(root, "PodScheduled")["lastTransitionTime"].time();
  }
  if (pod.node.empty() || pod.phase == Phase::Pending || pod.is_rejected) {
    pod.startup = std::make_shared<const Startup>(read_startup(root));
  } else if (pod.phase == Phase::Running && !pod.ready) {
    Startup startup = read_startup(root);
    if (!startup.waiting_reason.empty()) pod.startup = std::make_shared<const Startup>(std::move(startup));
  }
  if (const Field extended = status["extendedResourceClaimStatus"]) {
    pod.claims.push_back(read_extended_claim(extended, spec));
  }
  return pod;
}

}  // namespace

Placement read_placement(const Field& root) {
  const Field spec = root["spec"];
  const Field scheduled = condition_of(root, "PodScheduled");
  Placement placement{.node_labels = read_exact_labels(spec["nodeSelector"]),
                      .affinity = read_node_selector(
                          spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]),
                      .gates = spec["schedulingGates"].list([](const Field& gate) { return gate["name"].text(); }),
                      .scheduler_message = scheduled["message"].text(),
                      .was_gated = scheduled["reason"].view() == "SchedulingGated",
                      .nominated_node = root["status"]["nominatedNodeName"].text(),
                      .volume_claims = read_volume_claims(root)};
  if (scheduled["reason"].view() == "Unschedulable")
    placement.unschedulable_since = scheduled["lastTransitionTime"].time().value_or(Time{});
  return placement;
}

Pod read_pod(const Field& root) { return read_pod_with(read_meta(root), root); }

Pod read_pod_template(const Field& root, const Meta& workload) {
  Pod pod = read_pod_with(
      {.ns = workload.ns, .name = workload.name, .labels = root["metadata"]["labels"].map(&Field::loose_shared)}, root);
  pod.phase = Phase::Pending;
  return pod;
}

}  // namespace dray::api
