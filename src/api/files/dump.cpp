#include "api/files/dump.h"

#include <algorithm>
#include <array>
#include <span>

#include "api/core.h"
#include "api/workload.h"
#include "base/text.h"

namespace dray::api {
namespace {

// The paths of the fields that a dump keeps. Any other field, such as one that Kubernetes adds later, is left out. A
// path through a list applies to each of its items.
using Paths = std::span<const std::string_view>;

constexpr auto meta_paths =
    std::to_array<std::string_view>({"name", "namespace", "uid", "generation", "creationTimestamp", "deletionTimestamp",
                                     "labels", "ownerReferences", "finalizers"});
constexpr auto node_paths =
    std::to_array<std::string_view>({"spec.unschedulable", "spec.taints", "status.allocatable", "status.capacity",
                                     "status.conditions.type", "status.conditions.status"});
/// Of a pod, and of a workload's pod template.
constexpr auto pod_spec_paths =
    std::to_array<std::string_view>({"nodeName",
                                     "nodeSelector",
                                     "affinity",
                                     "tolerations",
                                     "resourceClaims",
                                     "containers.name",
                                     "containers.resources",
                                     "initContainers.name",
                                     "initContainers.resources",
                                     "initContainers.restartPolicy",
                                     "volumes.name",
                                     "volumes.emptyDir",
                                     "volumes.persistentVolumeClaim.claimName",
                                     "volumes.ephemeral.volumeClaimTemplate.spec.storageClassName",
                                     "schedulerName",
                                     "schedulingGates",
                                     "overhead",
                                     "resources",
                                     "restartPolicy",
                                     "runtimeClassName",
                                     "schedulingGroup",
                                     "topologySpreadConstraints",
                                     "containers.ports.hostPort",
                                     "containers.volumeMounts.name",
                                     "containers.volumeMounts.mountPath",
                                     "initContainers.volumeMounts.name",
                                     "initContainers.volumeMounts.mountPath"});
constexpr auto pod_status_paths = std::to_array<std::string_view>(
    {"status.phase", "status.reason", "status.conditions.type", "status.conditions.status", "status.conditions.reason",
     "status.conditions.lastTransitionTime", "status.resourceClaimStatuses", "status.extendedResourceClaimStatus"});
constexpr auto container_status_paths = std::to_array<std::string_view>(
    {"name", "restartCount", "state.running", "state.waiting.reason", "allocatedResourcesStatus"});
constexpr auto job_paths = std::to_array<std::string_view>(
    {"spec.backoffLimit", "spec.backoffLimitPerIndex", "spec.podFailurePolicy", "spec.suspend", "spec.parallelism",
     "spec.completions", "status.active", "status.succeeded", "status.failed", "status.uncountedTerminatedPods",
     "status.conditions.type", "status.conditions.status"});
constexpr auto workload_paths = std::to_array<std::string_view>(
    {"spec.replicas", "spec.paused", "spec.podManagementPolicy", "status.conditions.type", "status.conditions.status"});
constexpr auto warning_paths = std::to_array<std::string_view>(
    {"involvedObject", "type", "reason", "lastTimestamp", "eventTime", "series.lastObservedTime"});
constexpr auto claim_paths = std::to_array<std::string_view>(
    {"spec.devices.requests", "spec.devices.constraints", "status.allocation.devices.results",
     "status.allocation.nodeSelector", "status.allocation.allocationTimestamp", "status.reservedFor"});
constexpr auto template_paths =
    std::to_array<std::string_view>({"spec.spec.devices.requests", "spec.spec.devices.constraints"});
constexpr auto class_paths = std::to_array<std::string_view>({"spec.selectors", "spec.extendedResourceName"});
constexpr auto spec_and_status_paths = std::to_array<std::string_view>({"spec", "status"});

Paths paths_of(Kind kind) {
  switch (kind) {
    case Kind::Node:
      return node_paths;
    case Kind::Pod:
      return pod_status_paths;
    case Kind::Job:
      return job_paths;
    case Kind::Deployment:
    case Kind::StatefulSet:
      return workload_paths;
    case Kind::Warning:
      return warning_paths;
    case Kind::Claim:
      return claim_paths;
    case Kind::ClaimTemplate:
      return template_paths;
    case Kind::DeviceClass:
      return class_paths;
    default:
      return spec_and_status_paths;
  }
}

void copy_path(const json::value& from, std::span<const std::string_view> path, json::value& to) {
  if (path.empty()) {
    to = from;
  } else if (const auto* array = from.if_array()) {
    if (!to.is_array()) to = json::array(array->size());
    for (std::size_t index = 0; index < array->size(); ++index) copy_path((*array)[index], path, to.get_array()[index]);
  } else if (const auto* object = from.if_object()) {
    if (!to.is_object()) to.emplace_object();
    if (const auto* member = object->if_contains(path.front())) {
      copy_path(*member, path.subspan(1), to.get_object()[path.front()]);
    }
  }
}

void copy_paths(const json::value& from, std::string_view prefix, Paths paths, json::value& to) {
  for (const std::string_view path : paths) {
    const std::string whole = std::string(prefix).append(path);
    copy_path(from, split(whole, '.'), to);
  }
}

/// Keeps the messages that are about scheduling, quotas and devices. Any other may quote an image, a variable or a
/// container's output.
void copy_messages(Kind kind, const Field& root, const json::value& object, json::value& kept) {
  constexpr std::array<std::string_view, 1> message{"message"};
  if (kind == Kind::Warning &&
      (root["reason"].view() == reasons::claim_not_prepared || is_about_quota(root["message"].loose_text())))
    copy_path(object, message, kept);
  if (kind == Kind::Pod && root["status"]["reason"].view() == "UnexpectedAdmissionError")
    copy_paths(object, "status.", message, kept);
  if (kind != Kind::Pod && kind != Kind::Deployment) return;
  const auto conditions = root["status"]["conditions"].items();
  for (std::size_t index = 0; index < conditions.size(); ++index) {
    const Field& condition = conditions[index];
    if (kind == Kind::Pod ? condition["type"].view() == "PodScheduled" : is_about_quota(condition["message"].view()))
      copy_path(condition.to_value(), message, kept.at("status").at("conditions").at(index));
  }
}

/// Keeps those environment variables and host paths that give a pod direct access to GPUs, and no others.
void copy_direct_access(const Field& pod, json::value& kept) {
  const Field spec = pod["spec"];
  for (const char* group : {"initContainers", "containers"}) {
    const auto containers = spec[group].items();
    for (std::size_t index = 0; index < containers.size(); ++index) {
      json::array variables;
      for (const Field& variable : containers[index]["env"].items()) {
        if (!is_visible_devices_variable(variable["name"].view())) continue;
        variables.push_back({{"name", variable["name"].view()},
                             {"value", variable["valueFrom"] ? "all" : variable["value"].loose_text()}});
      }
      set_if_any(kept.at("spec").at(group).at(index).as_object(), "env", std::move(variables));
    }
  }
  const auto volumes = spec["volumes"].items();
  for (std::size_t index = 0; index < volumes.size(); ++index) {
    if (is_device_path(volumes[index]["hostPath"]["path"].view()))
      copy_path(volumes[index].to_value(), std::array<std::string_view, 2>{"hostPath", "path"},
                kept.at("spec").at("volumes").at(index));
  }
}

}  // namespace

json::value without_secrets(Kind kind, std::string_view version, const Field& root) {
  const json::value object = root.to_value();
  json::value kept{{"apiVersion", api_version(kind, version)}, {"kind", info(kind).name}};
  for (const std::string_view field : meta_paths) {
    copy_path(object, std::array<std::string_view, 2>{"metadata", field}, kept);
  }
  for (const auto& [key, value] : root["metadata"]["annotations"].members()) {
    if (key.starts_with(keys::prefix) || key == volcano_group_annotation || key == index_failures_annotation)
      copy_path(object, std::array<std::string_view, 3>{"metadata", "annotations", key}, kept);
  }
  copy_paths(object, "", paths_of(kind), kept);
  copy_messages(kind, root, object, kept);
  if (kind == Kind::Pod) {
    copy_paths(object, "spec.", pod_spec_paths, kept);
    copy_paths(object, "status.containerStatuses.", container_status_paths, kept);
    copy_paths(object, "status.initContainerStatuses.", container_status_paths, kept);
    copy_direct_access(root, kept);
  }
  if (kind == Kind::Job || kind == Kind::Deployment || kind == Kind::StatefulSet)
    copy_paths(object, "spec.template.spec.", pod_spec_paths, kept);
  return kept;
}

json::value make_dump(json::array items, const Provenance& provenance) {
  json::object header{{"format", dump_format}};
  set_if_any(header, "taken", to_json(provenance.taken));
  if (provenance.server_minor) header["serverMinor"] = *provenance.server_minor;
  set_if_any(header, "refused", array_of(provenance.refused, [](Kind kind) { return info(kind).name; }));
  if (provenance.has_controller) header["controllerLeads"] = *provenance.has_controller;
  json::object dump{{"apiVersion", "v1"}, {"dray", std::move(header)}};
  dump["items"] = std::move(items);
  dump["kind"] = "List";  // Last, as kubectl has it: YAML that is cut short then lacks it.
  return dump;
}

}  // namespace dray::api
