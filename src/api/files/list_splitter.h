#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dray::api {

/// A large JSON list, cut into pieces that can be parsed in parallel.
///
/// The cuts are guesses from the indentation. But each piece starts where the one before it ends, so if all of them
/// read as JSON, the guesses were right.
struct SplitList {
  /// The pieces, each a run of items with commas between them. Empty if the text is small, or is not indented as
  /// kubectl and jq do it.
  std::vector<std::string_view> runs;
  /// The text without the items that are in `runs`.
  std::string remainder;
};

[[nodiscard]] SplitList split_list(std::string_view text);

}  // namespace dray::api
