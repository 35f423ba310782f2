#include "base/spelling.h"

#include <algorithm>

#include "base/text.h"

namespace dray {
namespace {

/// How many insertions, deletions, replacements and swaps of neighbours turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> similar_words(std::string_view word, const Vocabulary& vocabulary) {
  constexpr std::size_t most = 5;
  const std::string wanted = to_lower(word);
  const std::size_t allowed = std::clamp<std::size_t>(wanted.size() / 3, 1, 4);
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  for (const std::string& candidate : vocabulary) {
    const std::string lowered = to_lower(candidate);
    const std::size_t gap = std::max(lowered.size(), wanted.size()) - std::min(lowered.size(), wanted.size());
    const std::size_t distance = gap > allowed ? gap : edit_distance(wanted, lowered);
    if (distance <= allowed || (wanted.size() >= 3 && lowered.contains(wanted)))
      ranked.emplace_back(distance, candidate);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> words;
  for (const auto& [distance, candidate] : ranked) {
    if (candidate != word && words.size() < most) words.emplace_back(candidate);
  }
  return words;
}

std::string suggestion(std::string_view word, const Vocabulary& vocabulary) {
  const auto words = similar_words(word, vocabulary);
  return words.empty() ? "" : "; did you mean " + words.front() + "?";
}

}  // namespace dray
