#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "api/encoding/text_window.h"
#include "api/object.h"
#include "base/result.h"

namespace dray::api {

/// Where a set of objects comes from, and how complete it is.
struct Provenance {
  /// Kinds that the server would not list for all namespaces: their absence proves nothing.
  std::set<Kind> refused;
  /// The API server's minor version: 34 for Kubernetes 1.34.
  std::optional<int> server_minor;
  /// When the objects were read.
  std::optional<Time> taken;
  /// Whether a controller held the lease when the objects were read; nothing if that was not checked.
  std::optional<bool> has_controller;
};

enum class Origin : bool {
  /// The objects come from a server, which may be newer than dray. One that dray cannot decode becomes an Unreadable.
  Stored,
  /// The objects are yet to be applied, so an unknown field in them is an error.
  Manifest,
};

struct ObjectSink {
  Provenance& provenance;
  /// Receives each object. An object may arrive twice, and then the later one counts.
  std::function<void(Object)> add;
  /// Told why a valid file may lack objects, in words that follow the file's name: "is empty".
  std::function<void(std::string_view)> doubt = [](std::string_view) {};
};

/// Reads a dump, or the output of `kubectl get -o json|yaml`. Kinds that dray does not know are skipped, unless
/// they are a slip for one that it knows. An error names the line and the field.
[[nodiscard]] Result<> read_objects(TextWindow& file, Origin origin, const ObjectSink& sink);

}  // namespace dray::api
