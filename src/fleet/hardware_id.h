#pragma once

// The forms in which a hardware ID is typed and shown.

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// NVIDIA's tools show a UUID with or without its "GPU-" or "MIG-".
[[nodiscard]] std::string_view without_id_prefix(std::string_view id);

[[nodiscard]] bool is_uuid(std::string_view text);

/// Shortens UUIDs as git does its hashes, so that each still works as a target in this fleet.
class ShortIds {
 public:
  explicit ShortIds(const Fleet& fleet);
  /// Likewise among these IDs alone.
  explicit ShortIds(std::span<const std::string> ids);

  /// "GPU-20f3c1a8", or more of it if another ID begins so. An ID that is not a UUID stays whole.
  [[nodiscard]] std::string of(const std::string& id) const;

 private:
  void add(std::string_view id);
  void sort();

  /// Each way to type an ID, with that ID; both in lower case, and sorted.
  std::vector<std::pair<std::string, std::string>> spellings_;
};

}  // namespace dray::fleet
