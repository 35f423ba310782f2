#pragma once

// Neighbouring devices are mostly alike, and a selector reads few of their attributes. So its last answer can be reused
// for the next device if all that it read is the same there.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "api/slice_patch.h"
#include "base/lookup.h"

namespace dray::fleet {

/// The names that an evaluation has looked up among attributes or capacities, and what it found.
template <class T>
class Lookups {
 public:
  [[nodiscard]] const T* find(const api::Entries<T>& entries, const std::string& name) {
    const T* found = find_in(entries, name);
    if (seen_.size() == api::most_device_entries) is_complete_ = false;
    if (is_complete_) seen_.emplace_back(name, found ? std::optional(*found) : std::nullopt);
    return found;
  }

  /// An evaluation that iterates over all entries depends on more than any list of names, so its answer is not reused.
  void note_iteration() { is_complete_ = false; }

  /// Whether every lookup would have found the same in these entries.
  [[nodiscard]] bool are_same_in(const api::Entries<T>& entries) const {
    return is_complete_ && std::ranges::all_of(seen_, [&](const auto& seen) {
             const T* found = find_in(entries, seen.first);
             return found && seen.second ? is_same(*found, *seen.second) : !found && !seen.second;
           });
  }

  void clear() {
    seen_.clear();
    is_complete_ = true;
  }

 private:
  static bool is_same(const api::Attribute& a, const api::Attribute& b) { return a == b; }
  /// CEL can tell 1 from 1.0.
  static bool is_same(const api::Amount& a, const api::Amount& b) { return a.value.text() == b.value.text(); }

  std::vector<std::pair<std::string, std::optional<T>>> seen_;
  bool is_complete_ = true;
};

/// A selector's latest answer, and all that it depended on.
struct SelectorCache {
  std::string driver;
  bool shareable = false;
  Lookups<api::Attribute> attributes;
  Lookups<api::Amount> capacity;
  /// Nothing after an error.
  std::optional<bool> answer;

  void start(std::string_view new_driver, const api::Device& device) {
    driver = new_driver;
    shareable = device.shareable;
    attributes.clear();
    capacity.clear();
    answer.reset();
  }

  [[nodiscard]] std::optional<bool> answer_for(std::string_view other_driver, const api::Device& device) const {
    const bool is_alike = driver == other_driver && shareable == device.shareable &&
                          attributes.are_same_in(*device.attributes) && capacity.are_same_in(*device.capacity);
    return is_alike ? answer : std::nullopt;
  }
};

}  // namespace dray::fleet
