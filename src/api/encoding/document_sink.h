#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "api/encoding/field.h"

namespace dray::api {

/// A value from a text. It is valid only during the call that it is passed to.
struct LocatedValue {
  Field value;
  /// The line of one of its fields, such as "spec.devices[2]", or of the nearest field above that.
  std::function<std::size_t(std::string_view path)> line_of;
};

/// An element of a document's "items", or of a document that is itself a list.
struct ListItem : LocatedValue {
  /// The document's members that come before "items"; null if the document is itself the list.
  const json::object* head = nullptr;
  std::size_t index = 0;
};

/// Receives JSON or YAML documents. The items of a list come one by one, so that a long one is never in memory whole.
struct DocumentSink {
  /// Returns whether it has consumed the item, which is then null in its document.
  std::function<Result<bool>(const ListItem&)> on_item;
  /// Is called after the document's items.
  std::function<Result<>(const LocatedValue&)> on_document;
};

}  // namespace dray::api
