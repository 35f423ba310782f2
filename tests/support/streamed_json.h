#pragma once

#include <sstream>
#include <string>

#include "api/encoding/json_stream.h"

namespace dray::test {

/// Unlike Field::to_value, this goes by the nodes and not by their text.
[[nodiscard]] inline json::value rebuilt(const api::Field& field) {
  if (field.is_list()) return api::array_of(field.items(), rebuilt);
  return field.is_object() ? api::object_of(field.members(), rebuilt) : field.to_value();
}

/// The items of a list, as JsonStream gives them.
[[nodiscard]] inline Result<json::array> items_in(const std::string& text,
                                                  api::ParseAhead ahead = api::ParseAhead::No) {
  json::array items;
  std::istringstream input(text);
  api::TextWindow window(input, text.size());
  const auto on_item = [&](const api::ListItem& item) {
    items.push_back(rebuilt(item.value));
    return true;
  };
  DRAY_TRY(api::JsonStream(window, 0, ahead).read({on_item, [](const api::LocatedValue&) { return Result<>(); }}));
  return items;
}

}  // namespace dray::test
