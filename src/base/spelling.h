#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

using Vocabulary = std::set<std::string, std::less<>>;

/// What someone who wrote `word` may have meant, likeliest first: words a few slips away, then words that contain it.
[[nodiscard]] std::vector<std::string> near_words(std::string_view word, const Vocabulary& vocabulary);

/// "; did you mean X?", or nothing.
[[nodiscard]] std::string suggestion(std::string_view word, const Vocabulary& vocabulary);

}  // namespace dray
