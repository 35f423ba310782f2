#pragma once

#include <list>
#include <set>
#include <variant>
#include <vector>

#include <boost/container/flat_set.hpp>

#include "api/card_history.h"
#include "api/core.h"
#include "api/device_taint.h"
#include "api/dra.h"
#include "api/health_report.h"
#include "api/inventory.h"
#include "api/job.h"
#include "api/plugin_report.h"
#include "api/repair.h"
#include "api/slice_patch.h"
#include "api/upgrade.h"
#include "api/workload.h"

namespace dray::api {

/// Takes the place of an object that dray could not decode, so that only the decisions which depend on it are held up.
struct Unreadable {
  Kind kind = Kind::Pod;
  Meta meta;
  /// Why the object could not be decoded: "spec.devices[2].name: expected a string".
  std::string problem;
  /// The one node that the object is about; empty if that is not known, so that it may be about any.
  std::string node;
};

/// Anything that dray reads from a cluster or a file.
///
/// It is a class, and not an alias, so that the code to copy and destroy it is compiled once instead of in every file.
struct Object : std::variant<Node, Pod, Budget, Slice, Claim, ClaimTemplate, DeviceClass, Rule, DeviceTaint, Patch,
                             DaemonSet, Revision, Upgrade, Inventory, PluginReport, Repair, HealthReport, CardHistory,
                             Job, VolumeClaim, Lease, Workload, Quota, Warning, KubeletStart, Unreadable> {
  using variant::variant;

  Object();
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();
};

[[nodiscard]] Kind kind_of(const Object& object);
[[nodiscard]] const Meta& meta_of(const Object& object);

struct ObjectId {
  Kind kind;
  ObjectRef ref;

  /// "DeviceTaint/inc-4412"
  [[nodiscard]] std::string text() const { return std::string(info(kind).name) + "/" + ref.text(); }
  auto operator<=>(const ObjectId&) const = default;
};

[[nodiscard]] inline ObjectId id_of(const Object& object) {
  return {.kind = kind_of(object), .ref = meta_of(object).ref()};
}

/// The result of listing one kind. It replaces every object of that kind that was known before.
struct Listing {
  Kind kind;
  /// A linked list, so that the receiver can free the objects one by one as it stores them.
  std::list<Object> objects;
  /// Objects that still exist and are left out of `objects`, because they have not changed since they were last
  /// delivered.
  boost::container::flat_set<ObjectRef> unchanged;
  /// The server has forbidden the list, so objects may exist although there are none here.
  bool is_forbidden = false;
};

/// One change from a watch: an object's new state, the ID of a deleted object, or a new list of a whole kind.
using Update = std::variant<Object, ObjectId, Listing>;

}  // namespace dray::api
