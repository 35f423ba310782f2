#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "api/object.h"
#include "fleet/fleet.h"
#include "kube/client.h"

namespace dray::api {
class Field;
}

namespace dray::kube {

/// The path of a collection, or of one object if `ref` has a name. An empty namespace stands for all.
[[nodiscard]] Result<std::string> path_of(Client& client, api::Kind kind, const api::ObjectRef& ref,
                                          const std::stop_token& stop = {});

[[nodiscard]] Result<api::Object> decode(api::Kind kind, std::string_view body);

[[nodiscard]] Result<api::Object> get(Client& client, const api::ObjectId& id, const std::stop_token& stop = {});

/// Null keeps everything.
using Filter = bool (*)(const api::Object&);

/// What the server leaves out of a list or a watch. An empty criterion is none.
struct Narrowing {
  std::string name;
  /// For pods and slices.
  std::string node;
  /// As kubectl's -l takes it.
  std::string labels;

  /// "&fieldSelector=..."
  [[nodiscard]] std::string query() const;
};

struct ListRequest {
  api::Kind kind;
  std::string ns;
  Narrowing only;
  std::size_t page_size = 500;
  /// For `list`: which objects to return.
  Filter keep = fleet::is_relevant;
  std::stop_token stop;
};

/// Receives a list's items while its pages arrive, so that only one page is in memory.
struct ItemSink {
  /// Comes first, and again if the list expires between two pages and has to start over.
  std::function<void()> start;
  std::function<void(const api::Field&)> add;
};

/// Returns the resource version from which to watch.
[[nodiscard]] Result<std::string> list_into(Client& client, const ListRequest& request, const ItemSink& sink);

struct Listed {
  std::list<api::Object> objects;
  std::string resource_version;
};

[[nodiscard]] Result<Listed> list(Client& client, const ListRequest& request);

/// 34 for Kubernetes 1.34.
[[nodiscard]] Result<int> server_minor(Client& client, const std::stop_token& stop = {});

/// The name by which the server knows the caller.
[[nodiscard]] Result<std::string> user_name(Client& client);

}  // namespace dray::kube
