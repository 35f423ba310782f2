#pragma once

#include <string>
#include <variant>
#include <vector>

#include "api/object.h"

namespace dray::plan {

// A write names the version of the object that it was decided on, so a stale decision is refused, not applied. The
// removal of one of dray's own resources names only its UID.

/// Creates the object or, if it has a resource version, replaces it.
struct Put {
  api::Object object;
};

struct Remove {
  api::Kind kind;
  api::Meta meta;
};

/// Changes only the fields that differ, which leaves alone whatever dray does not model.
struct Amend {
  api::Object from;
  api::Object to;
};

struct SetStatus {
  api::Meta meta;
  std::variant<api::DeviceTaintStatus, api::PatchStatus, api::UpgradeStatus> status;
};

struct SetNodeTaints {
  api::Meta meta;
  std::vector<api::Taint> taints;
};

/// Changes a node's cordon, labels and dray's annotations, all at once.
struct EditNode {
  api::Node from;
  api::Node to;
};

/// Deletes a driver's pod, but not if a fresh look at its node shows a pod that may use a device and is not `known`.
struct RemoveDriver {
  api::Meta pod;
  std::string node;
  /// The UIDs of the node's pods, as this was decided.
  std::set<std::string> known;
};

using Write = std::variant<Put, Remove, Amend, SetStatus, SetNodeTaints, EditNode, RemoveDriver>;

[[nodiscard]] api::ObjectId subject_of(const Write& write);

/// "delete DeviceTaintRule/x"
[[nodiscard]] std::string describe(const Write& write);

}  // namespace dray::plan
