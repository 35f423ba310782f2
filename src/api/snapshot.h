#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/object.h"
#include "base/result.h"

namespace dray::api {

/// What is known about a set of objects as a whole.
struct Provenance {
  /// Kinds that the server would not list for all namespaces: their absence proves nothing.
  std::set<Kind> refused;
  /// 34 for Kubernetes 1.34.
  std::optional<int> server_minor;
  /// When the objects were read.
  std::optional<Time> taken;
};

/// A cluster's objects at one moment, read live or from files.
struct Snapshot {
  std::vector<Object> objects;
  Provenance provenance;
};

enum class Origin : bool {
  /// From a server, which may be newer than dray.
  Stored,
  /// Yet to be applied, so that an unknown field is a mistake.
  Manifest,
};

/// Adds the content of a dump, or of `kubectl get -o json|yaml`. Kinds that dray does not know are skipped.
[[nodiscard]] Result<> read_into(Snapshot& snapshot, std::string file_content, Origin origin = Origin::Stored);

}  // namespace dray::api
