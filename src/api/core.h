#pragma once

// The built-in resources, as far as dray needs them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/condition.h"
#include "api/kind.h"
#include "api/labels.h"
#include "api/meta.h"
#include "api/taint.h"
#include "base/quantity.h"

namespace dray::api {

struct Node {
  static constexpr Kind kind = Kind::Node;
  Meta meta;
  bool unschedulable = false;
  std::vector<Taint> taints;
  /// False only if the node has a Ready condition that is not true.
  bool ready = true;
  Entries<Quantity> allocatable;
  /// The node's capacity of each extended resource that it has, counting unhealthy devices too.
  Entries<Quantity> extended_capacity;
  /// The node's managedFields show that someone other than dray set `unschedulable`.
  bool cordon_is_foreign = false;
  /// The condition that dray's controller sets from the node's HealthReport.
  std::optional<Condition> gpu_health;
  std::string boot_id;
  /// When kubelet last wrote the status, by the node's clock.
  std::optional<Time> reported_at;
};

/// An Event in which a kubelet says that it starts. It does so before it deletes its node's slices.
struct KubeletStart {
  static constexpr Kind kind = Kind::KubeletStart;
  Meta meta;
  std::string node;
  /// By the node's clock.
  Time time;
};

/// On whose behalf dray has cordoned the node; empty if the node is not cordoned, or was cordoned without dray.
[[nodiscard]] inline std::string_view cordon_owner(const Node& node) {
  return node.unschedulable && !node.cordon_is_foreign ? node.meta.annotation(keys::cordoned_by) : "";
}

/// What a pod must tolerate to be placed on a cordoned node.
[[nodiscard]] inline Taint cordon_taint() {
  return {.key = "node.kubernetes.io/unschedulable", .effect = Effect::NoSchedule};
}

enum class ContainerRole : std::uint8_t { Main, Init, Sidecar };

struct ContainerUse {
  SharedString container;
  ContainerRole role = ContainerRole::Main;
  SharedString request;  ///< Empty for all of the claim's requests.
};

/// A claim that a pod uses: by name, through a template, or behind an extended resource.
struct PodClaim {
  SharedString name;       ///< Empty until a template's claim has been created.
  bool generated = false;  ///< The claim was made for this pod or its group.
  bool extended = false;   ///< The scheduler made the claim for an extended resource.
  std::vector<ContainerUse> containers;
  SharedString from_template;
};

/// Whether a resource is one such as nvidia.com/gpu, which a device plugin or DRA provides.
[[nodiscard]] inline bool is_extended_resource(std::string_view name) {
  return name.contains('/') && !name.starts_with("kubernetes.io/");
}

/// One container's limit on an extended resource that DRA does not serve for it.
struct PluginUse {
  SharedString container;
  ContainerRole role = ContainerRole::Main;
  SharedString resource;
  /// The container's state as kubelet last reported it; both are false if there is no report yet.
  bool is_stopped = false;
  bool has_restarted = false;
};

/// What decides where a pod can be scheduled, other than its claims. It is read only for a pod that has no node yet.
struct Placement {
  LabelSelector node_labels;
  std::optional<NodeSelector> affinity;
  std::vector<std::string> gates;
  /// The scheduler's latest message on why it cannot place the pod.
  std::string scheduler_message;
  /// Since when the pod has been unschedulable; nothing if the scheduler has not tried it yet, or has given it a node.
  std::optional<Time> unschedulable_since;
  /// The pod had scheduling gates, and has not been found unschedulable since.
  bool was_gated = false;
  std::string nominated_node;
  /// The names of the pod's PersistentVolumeClaims.
  std::vector<std::string> volume_claims;

  [[nodiscard]] bool admits(const Meta& node) const {
    return matches(node_labels, node.labels) && (!affinity || matches(*affinity, node));
  }
};

/// Other parties' annotations that dray reads on a pod.
inline constexpr std::string_view volcano_group_annotation = "scheduling.k8s.io/group-name";
inline constexpr std::string_view index_failures_annotation = "batch.kubernetes.io/job-index-failure-count";

[[nodiscard]] inline bool is_visible_devices_variable(std::string_view name) {
  return name.ends_with("_VISIBLE_DEVICES");
}
[[nodiscard]] inline bool is_device_path(std::string_view host_path) { return host_path.starts_with("/dev/"); }

/// A container's variable such as NVIDIA_VISIBLE_DEVICES, by which a runtime hands out devices.
struct VisibleDevices {
  std::string variable;
  /// The variable's value. One that comes from `valueFrom`, which dray does not follow, is taken as "all".
  std::string value;
};

/// A device that kubelet reports as unhealthy in a container's allocatedResourcesStatus.
struct UnhealthyDevice {
  /// "claim:ALIAS", "claim:ALIAS/REQUEST" or a device plugin's resource.
  std::string source;
  /// The device as its driver or plugin names it to kubelet, such as "k8s.gpu.nvidia.com/device=gpu-0".
  std::string id;
  std::string message;
  bool operator==(const UnhealthyDevice&) const = default;
};

/// What else may keep a pod from starting. Only `dray why` reads it.
struct Startup {
  /// Empty for Kubernetes' default scheduler.
  std::string scheduler;
  /// The pod has a persistent volume, a host port, or a required affinity or spread between pods.
  bool has_other_constraints = false;
  /// Kubelet has prepared the pod's claims, volumes and network.
  bool has_sandbox = false;
  /// Why kubelet says that a container waits, such as "ImagePullBackOff"; empty if none does.
  std::string waiting_reason;
  /// Kubelet's message for a pod that it has rejected.
  std::string rejection;
};

enum class Phase : std::uint8_t { Pending, Running, Finished };

struct Pod {
  static constexpr Kind kind = Kind::Pod;
  Meta meta;
  SharedString node;
  Phase phase = Phase::Pending;
  bool ready = false;
  /// The pod has an emptyDir volume. One that only serves as /dev/shm holds no data, and does not count.
  bool has_empty_dir = false;
  /// Kubelet has failed the pod with UnexpectedAdmissionError.
  bool is_rejected = false;
  std::vector<PodClaim> claims;
  std::vector<PluginUse> plugin_uses;
  std::vector<UnhealthyDevice> unhealthy_devices;
  std::vector<Toleration> tolerations;  ///< The pod's tolerations of node taints.
  /// The resources that the pod needs on its node, init containers and overhead included.
  Entries<Quantity> requests;
  SharedString runtime_class;
  std::vector<VisibleDevices> visible_devices;
  /// The paths of the pod's hostPath volumes that are under /dev.
  std::vector<std::string> device_paths;
  /// The PodGroup that the pod is scheduled with, either Kubernetes' own or Volcano's.
  SharedString pod_group;
  /// For a pod of an indexed Job: how often its index has failed before.
  std::int64_t index_failures = 0;
  /// The pod's Job has yet to count it as succeeded or failed.
  bool is_tracked_by_job = false;
  /// The pod's restartPolicy is Never or OnFailure, so it can run to completion.
  bool can_finish = false;
  /// When `ready` last changed.
  std::optional<Time> ready_since;
  /// When the last of its containers started, by its node's clock. Nothing unless all of them run.
  std::optional<Time> running_since;
  /// When the pod was bound to its node.
  std::optional<Time> bound_at;
  Shared<Placement> placement;
  /// Null for a pod none of whose containers waits, and in the controller.
  std::shared_ptr<const Startup> startup;
};

[[nodiscard]] inline std::optional<ObjectRef> daemon_set_of(const Pod& pod) {
  const Owner* owner = pod.meta.controller();
  return owner && owner->kind == "DaemonSet" ? std::optional(ObjectRef{pod.meta.ns, owner->name}) : std::nullopt;
}

struct DaemonSet {
  static constexpr Kind kind = Kind::DaemonSet;
  Meta meta;
  /// The update strategy is OnDelete.
  bool on_delete = false;
  std::string template_digest;
  /// The placement and the tolerations of the pod template.
  Placement placement;
  std::vector<Toleration> tolerations;
};

/// A ControllerRevision: a pod template that a DaemonSet has, or has had.
struct Revision {
  static constexpr Kind kind = Kind::Revision;
  Meta meta;
  std::int64_t number = 0;
  std::string template_digest;
};

/// The label that a ControllerRevision shares with the pods that were made from it.
inline constexpr std::string_view revision_label = "controller-revision-hash";

/// A PodDisruptionBudget.
struct Budget {
  static constexpr Kind kind = Kind::Budget;
  Meta meta;
  std::optional<LabelSelector> selector;  ///< A budget without a selector covers no pod.
  bool always_allows_unhealthy = false;
  std::int64_t disruptions_allowed = 0;
  std::int64_t current_healthy = 0;
  std::int64_t desired_healthy = 0;
  /// Pods whose eviction the server has granted and already subtracted.
  std::vector<std::string> disrupted_pods;
};

/// A PersistentVolumeClaim.
struct VolumeClaim {
  static constexpr Kind kind = Kind::VolumeClaim;
  Meta meta;
  /// The node that the scheduler has chosen for a pod that waits for this volume; empty once the volume is there.
  std::string selected_node;
};

struct Lease {
  static constexpr Kind kind = Kind::Lease;
  Meta meta;
  std::string holder;
  Duration duration{};
  std::optional<Time> acquired;
  std::optional<Time> renewed;
  std::int64_t transitions = 0;
};

struct Event {
  static constexpr Kind kind = Kind::Event;
  Kind about_kind = Kind::Pod;
  ObjectRef about;
  std::string about_uid;
  bool warning = false;
  std::string reason;
  std::string message;
  Time time;
};

}  // namespace dray::api
