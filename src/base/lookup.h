#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string_view>

namespace dray {

/// The value under a key of a map; null if there is none.
template <class Map, class Key>
[[nodiscard]] auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

/// The first element whose projection equals a value; null if there is none.
template <class Range, class Value, class Projection>
[[nodiscard]] auto* find_by(Range& range, const Value& value, Projection projection) {
  const auto found =
      std::ranges::find_if(range, [&](const auto& element) { return std::invoke(projection, element) == value; });
  return found == std::ranges::end(range) ? nullptr : &*found;
}

template <class Range, class Value>
[[nodiscard]] bool contains(const Range& range, const Value& value) {
  return find_by(range, value, std::identity{}) != nullptr;
}

/// For a map of sets: adds a value to the set under a key if `member` is true, and else removes it. A set that becomes
/// empty is removed too.
template <class Index, class Value>
void update_set_index(Index& index, const typename Index::key_type& key, const Value& value, bool member) {
  if (member) {
    index[key].insert(value);
  } else if (auto* values = find_in(index, key)) {
    const bool was_member = values->erase(value) > 0;
    if (was_member && values->empty()) index.erase(key);
  }
}

/// The enumerator with this name, given the names of all enumerators in the order of their declaration.
template <class Enum, std::size_t Size>
[[nodiscard]] std::optional<Enum> enum_named(const std::array<std::string_view, Size>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

/// One visitor made of several lambdas.
template <class... Cases>
struct Match : Cases... {
  using Cases::operator()...;
};

}  // namespace dray
