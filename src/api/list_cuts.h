#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dray::api {

/// A large JSON list, cut into lists that can be read at the same time.
///
/// The cuts are guesses from the indentation. But each piece starts where the one before it ends, so if all of them
/// read as JSON, the guesses were right.
struct ListCuts {
  /// Each is items with commas between them. None if the text is small, or not laid out as kubectl and jq do.
  std::vector<std::string_view> runs;
  /// The text without those items.
  std::string remainder;
};

[[nodiscard]] ListCuts cut_list(std::string_view text);

}  // namespace dray::api
