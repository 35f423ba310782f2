#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "api/object.h"
#include "kube/client.h"

namespace dray::api {
class Field;
}

namespace dray::kube {

/// The path of a collection, or of one object if `ref` has a name. An empty namespace stands for all.
[[nodiscard]] Result<std::string> path_of(Client& client, api::Kind kind, const api::ObjectRef& ref,
                                          const std::stop_token& stop = {});

[[nodiscard]] Result<api::Object> decode(api::Kind kind, std::string_view body);

/// Reads one object from the server. Unlike `list`, it fails if the object cannot be decoded.
[[nodiscard]] Result<api::Object> get(Client& client, const api::ObjectId& id, const std::stop_token& stop = {});

/// Says which decoded objects the caller wants. Null, the default, keeps every object.
using Filter = bool (*)(const api::Object&);

/// The field and label selectors that the server applies to a list or a watch. An empty field selects everything.
struct ListSelector {
  std::string name;
  /// Only pods or slices of this node.
  std::string node;
  /// Only pods that have no node yet.
  bool is_unbound = false;
  /// A label selector, in the syntax of kubectl's -l.
  std::string labels;
  /// Only events of type Warning. A list of Kind::Warning implies it.
  bool is_warning = false;
  /// Only the events of Kind::KubeletStart.
  bool is_kubelet_start = false;

  /// The selectors as URL parameters, such as "&fieldSelector=...".
  [[nodiscard]] std::string query() const;
};

struct PageSize {
  /// How many objects the first page has; 0 for all.
  std::size_t items = 500;
  /// About how long each further page is. Objects of one kind may have 1 KB, and those of another 30.
  std::size_t bytes = std::size_t{8} << 20U;
};

struct ListRequest {
  api::Kind kind;
  std::string ns;
  ListSelector only;
  PageSize page_size;
  /// Which objects `list` returns. `list_into` ignores this.
  Filter keep = nullptr;
  std::stop_token stop;
};

/// Receives a list's items while its pages arrive, so that only one page is in memory.
struct ItemSink {
  /// Called before the first item, and again if the list expires between two pages and has to start over.
  std::function<void()> start;
  std::function<void(const api::Field&)> add;
};

/// Lists a kind, page by page, into a sink. Returns the resource version from which to watch.
[[nodiscard]] Result<std::string> list_into(Client& client, const ListRequest& request, const ItemSink& sink);

struct Listed {
  std::list<api::Object> objects;
  std::string resource_version;
};

/// Lists a kind. An object that cannot be decoded is returned as an api::Unreadable, as it is by a watch.
[[nodiscard]] Result<Listed> list(Client& client, const ListRequest& request);

/// The API server's minor version: 34 for Kubernetes 1.34.
[[nodiscard]] Result<int> server_minor(Client& client, const std::stop_token& stop = {});

/// The name by which the server knows the caller.
[[nodiscard]] Result<std::string> user_name(Client& client);

}  // namespace dray::kube
