#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "api/encoding/field.h"
#include "base/shared.h"

namespace dray::api {

/// Lets a map of strings be searched with a view.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// Decodes a part of an object that many objects have in common, such as a device's capacity or a claim's requests. If
/// this thread has lately decoded the same text with `Read`, the result is shared instead.
template <auto Read, class T = std::invoke_result_t<decltype(Read), const Field&>>
[[nodiscard]] Shared<T> read_shared(const Field& field) {
  // Only the text of a list or an object stands for its type too.
  if (!field.is_list() && !field.is_object()) return field ? Shared<T>(Read(field)) : Shared<T>();

  constexpr std::size_t most_remembered_bytes = std::size_t{512} << 10U;
  thread_local std::unordered_map<std::string, Shared<T>, TextHash, std::equal_to<>> recent;
  thread_local std::size_t remembered_bytes = 0;

  const std::string_view text = field.node()->text;
  if (const auto known = recent.find(text); known != recent.end()) return known->second;
  if (remembered_bytes > most_remembered_bytes) {
    recent.clear();
    remembered_bytes = 0;
  }
  remembered_bytes += text.size();
  return recent.emplace(text, Read(field)).first->second;
}

}  // namespace dray::api
