#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dray::scheduler {

/// A string literal in a selector that serves only to be compared with one of the device's attributes.
struct ComparedText {
  std::string value;
  /// Where the literal is, with its quotes.
  std::size_t offset = 0;
  std::size_t length = 0;
};

/// The literals of the conditions `ATTRIBUTE == 'a'`, `ATTRIBUTE != 'a'` and `ATTRIBUTE in ['a', 'b']`, in their order.
/// Other ways of writing those are missed. The selector must compile.
[[nodiscard]] std::vector<ComparedText> compared_texts_in(std::string_view selector);

}  // namespace dray::scheduler
