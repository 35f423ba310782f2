#pragma once

// The built-in resources, as far as dray needs them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  /// False only if its Ready condition says so.
  bool ready = true;
  Entries<Quantity> allocatable;
  /// The server's record of field managers shows that someone other than dray set `unschedulable`.
  bool cordon_is_foreign = false;
};

/// What a pod must tolerate to be placed on a cordoned node.
[[nodiscard]] inline Taint cordon_taint() {
  return {.key = "node.kubernetes.io/unschedulable", .effect = Effect::NoSchedule};
}

enum class ContainerRole : std::uint8_t { Main, Init, Sidecar };

struct ContainerUse {
  std::string container;
  ContainerRole role = ContainerRole::Main;
  std::string request;  ///< Empty for all of the claim's requests.
};

/// A claim that a pod uses: by name, through a template, or behind an extended resource.
struct PodClaim {
  std::string name;        ///< Empty until a template's claim has been created.
  bool generated = false;  ///< Made for this pod or its group.
  bool extended = false;   ///< Behind an extended resource.
  std::vector<ContainerUse> containers;
  std::string from_template;
};

/// Whether a resource is one such as nvidia.com/gpu, which a device plugin or DRA provides.
[[nodiscard]] inline bool is_extended_resource(std::string_view name) {
  return name.contains('/') && !name.starts_with("kubernetes.io/");
}

/// One container's limit on an extended resource that DRA does not serve for it.
struct PluginUse {
  std::string container;
  ContainerRole role = ContainerRole::Main;
  std::string resource;
  /// As kubelet last reported; both are false if it has not.
  bool is_stopped = false;
  bool has_restarted = false;
};

/// What the scheduler weighs, other than claims. Only a pod without a node has any of it.
struct Placement {
  LabelSelector node_labels;
  std::optional<NodeSelector> affinity;
  std::vector<std::string> gates;
  /// Its latest word on why it cannot place the pod.
  std::string scheduler_message;

  [[nodiscard]] bool admits(const Meta& node) const {
    return matches(node_labels, node.labels) && (!affinity || matches(*affinity, node));
  }
};

enum class Phase : std::uint8_t { Pending, Running, Finished };

struct Pod {
  static constexpr Kind kind = Kind::Pod;
  Meta meta;
  std::string node;
  Phase phase = Phase::Pending;
  bool ready = false;
  bool has_empty_dir = false;
  /// Kubelet has failed it with UnexpectedAdmissionError.
  bool is_rejected = false;
  std::vector<PodClaim> claims;
  std::vector<PluginUse> plugin_uses;
  std::vector<Toleration> tolerations;  ///< Of node taints.
  /// What it takes of its node, init containers and overhead included.
  Entries<Quantity> requests;
  std::string runtime_class;
  /// A variable or a host path through which it reaches GPUs without asking for one; empty if there is none.
  std::string side_door;
  /// It does not restart for ever.
  bool can_finish = false;
  /// When `ready` last changed.
  std::optional<Time> ready_since;
  Placement placement;
};

[[nodiscard]] inline std::optional<ObjectRef> daemon_set_of(const Pod& pod) {
  const Owner* owner = pod.meta.controller();
  return owner && owner->kind == "DaemonSet" ? std::optional(ObjectRef{pod.meta.ns, owner->name}) : std::nullopt;
}

struct DaemonSet {
  static constexpr Kind kind = Kind::DaemonSet;
  Meta meta;
  /// Its update strategy.
  bool on_delete = false;
  std::string template_digest;
  /// Of its template.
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

/// On a revision, and on the pods that were made from it.
inline constexpr std::string_view revision_label = "controller-revision-hash";

/// A PodDisruptionBudget.
struct Budget {
  static constexpr Kind kind = Kind::Budget;
  Meta meta;
  std::optional<LabelSelector> selector;  ///< Nothing selects no pod.
  bool always_allows_unhealthy = false;
  std::int64_t disruptions_allowed = 0;
  std::int64_t current_healthy = 0;
  std::int64_t desired_healthy = 0;
  /// Pods whose eviction the server has granted and already subtracted.
  std::vector<std::string> disrupted_pods;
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
