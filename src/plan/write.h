#pragma once

#include <string>
#include <variant>
#include <vector>

#include "api/object.h"

namespace dray::plan {

// Every write names the version of the object that it was decided on, so a stale decision is refused, not applied.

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
  std::variant<api::DeviceTaintStatus, api::PatchStatus> status;
};

struct SetNodeTaints {
  api::Meta meta;
  std::vector<api::Taint> taints;
};

using Write = std::variant<Put, Remove, Amend, SetStatus, SetNodeTaints>;

[[nodiscard]] api::ObjectId subject_of(const Write& write);

/// "delete DeviceTaintRule/x"
[[nodiscard]] std::string describe(const Write& write);

}  // namespace dray::plan
