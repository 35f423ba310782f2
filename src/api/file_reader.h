#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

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
  /// Whether a controller held the lease then, if anyone looked.
  std::optional<bool> has_controller;
};

enum class Origin : bool {
  /// From a server, which may be newer than dray.
  Stored,
  /// Yet to be applied, so that an unknown field is a mistake.
  Manifest,
};

struct ObjectSink {
  Provenance& provenance;
  /// An object may arrive twice; the later one counts.
  std::function<void(Object)> add;
  /// Hears how many bytes from the start will most likely not be needed again.
  std::function<void(std::size_t)> passed = [](std::size_t) {};
};

/// Reads a dump, or the output of `kubectl get -o json|yaml`. Kinds that dray does not know are skipped. An error
/// names the line and the field.
[[nodiscard]] Result<> read_objects(std::string_view file_content, Origin origin, const ObjectSink& sink);

/// Reads one of the runs of `cut_list`. Fails also for an item that leaves its kind to the list.
[[nodiscard]] Result<> read_run(std::string_view run, const ObjectSink& sink);

}  // namespace dray::api
