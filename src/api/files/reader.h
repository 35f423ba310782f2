#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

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
  /// Is told how many bytes from the start of the file have been read, so that their memory can be freed.
  std::function<void(std::size_t)> passed = [](std::size_t) {};
};

/// Reads a dump, or the output of `kubectl get -o json|yaml`. Kinds that dray does not know are skipped, unless
/// they are a slip for one that it knows. An error names the line and the field.
[[nodiscard]] Result<> read_objects(std::string_view file_content, Origin origin, const ObjectSink& sink);

/// Reads one of the runs that `split_list` has cut. An item without a kind of its own is an error here.
[[nodiscard]] Result<> read_list_part(std::string_view run, const ObjectSink& sink);

}  // namespace dray::api
