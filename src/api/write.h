#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/object.h"

namespace dray::api {

// A write names the version of the object that it was decided on, so a stale decision is refused, not applied. The
// removal of one of dray's own resources names only its UID.

/// Creates the object or, if it has a resource version, replaces it.
struct Put {
  Object object;
};

struct Remove {
  Kind kind;
  Meta meta;
};

/// Sends only the fields in which `to` differs from `from`, so fields that dray does not model stay as they are.
struct MergePatch {
  Object from;
  Object to;
};

struct SetStatus {
  Meta meta;
  std::variant<DeviceTaintStatus, PatchStatus, UpgradeStatus, PluginReportStatus, RepairStatus> status;
};

struct SetNodeTaints {
  Meta meta;
  std::vector<Taint> taints;
};

/// Sets a node's condition for GPU health or, with nothing, removes it.
struct SetGpuHealth {
  Meta meta;
  std::optional<Condition> condition;
};

/// Changes a node's cordon, labels and dray's annotations, all at once.
struct EditNode {
  Node from;
  Node to;
};

/// Sets or removes the annotation that tells a pod when it will be evicted.
struct SetPodDeadline {
  Meta pod;
  std::optional<Time> deadline;
};

/// Deletes a driver's pod. It first lists the node's pods, and fails if one that may use a device is not in `known`.
struct RemoveDriver {
  Meta pod;
  std::string node;
  /// The UIDs of the pods that were on the node when the deletion was decided.
  std::set<std::string> known;
  /// Which pods count as arrivals; all do if this is null.
  bool (*may_use_device)(const Object& pod);
};

/// One change to the cluster. Like Object, it is a class and not an alias so that its copying is compiled only once.
struct Write : std::variant<Put, Remove, MergePatch, SetStatus, SetNodeTaints, SetGpuHealth, EditNode, SetPodDeadline,
                            RemoveDriver> {
  using variant::variant;

  Write(const Write& other);
  Write(Write&& other) noexcept;
  Write& operator=(const Write& other);
  Write& operator=(Write&& other) noexcept;
  ~Write();
};

/// A request to the Eviction API. It is not a Write, since it can be withdrawn and may be refused for a long time.
struct Eviction {
  ObjectRef pod;
  std::string uid;
  DeviceKey device;
  /// The taint's ignoreBudgetsAfter has passed, so the pod is deleted instead of evicted, with its own grace period.
  bool ignores_budget = false;
  /// If this is not set, the pod gets its own grace period.
  std::optional<std::chrono::seconds> grace_period;
};

[[nodiscard]] ObjectId target_of(const Write& write);

/// The write in words, for logs and errors: "delete DeviceTaintRule/x".
[[nodiscard]] std::string describe(const Write& write);

}  // namespace dray::api
