#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

using Vocabulary = std::set<std::string, std::less<>>;

/// The known words that a mistyped `word` may stand for, likeliest first: those a few typos away, then those that
/// contain it.
[[nodiscard]] std::vector<std::string> similar_words(std::string_view word, const Vocabulary& vocabulary);

/// The end of an error message about a mistyped word: "; did you mean X?". Empty if no known word is close.
[[nodiscard]] std::string suggestion(std::string_view word, const Vocabulary& vocabulary);

}  // namespace dray
