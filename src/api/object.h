#pragma once

#include <list>
#include <set>
#include <variant>
#include <vector>

#include "api/core.h"
#include "api/device_taint.h"
#include "api/dra.h"
#include "api/inventory.h"
#include "api/slice_patch.h"
#include "api/upgrade.h"

namespace dray::api {

/// Anything that dray reads from a cluster or a file.
using Object = std::variant<Node, Pod, Budget, Slice, Claim, ClaimTemplate, DeviceClass, Rule, DeviceTaint, Patch,
                            DaemonSet, Revision, Upgrade, Inventory, Lease>;

[[nodiscard]] inline Kind kind_of(const Object& object) {
  return std::visit([](const auto& typed) { return typed.kind; }, object);
}

[[nodiscard]] inline const Meta& meta_of(const Object& object) {
  return std::visit([](const auto& typed) -> const Meta& { return typed.meta; }, object);
}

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

/// Every object of one kind; it replaces whatever was known.
struct Listing {
  Kind kind;
  /// A list, so that whoever stores them can free them one by one.
  std::list<Object> objects;
  /// Further ones, which are as they were last delivered.
  std::set<ObjectRef> unchanged;
};

/// An object as it is now, the ID of one that is gone, or a whole kind.
using Update = std::variant<Object, ObjectId, Listing>;

}  // namespace dray::api
