#include "base/shared_string.h"

#include <functional>

#include <boost/unordered/unordered_flat_set.hpp>

namespace dray {
namespace {

std::string_view content_of(std::string_view text) { return text; }
std::string_view content_of(const Shared<std::string>& text) { return *text; }

struct HashOfContent {
  using is_transparent = void;
  std::size_t operator()(const auto& text) const { return std::hash<std::string_view>()(content_of(text)); }
};

struct SameContent {
  using is_transparent = void;
  bool operator()(const auto& a, const auto& b) const { return content_of(a) == content_of(b); }
};

/// Each thread remembers its own strings and forgets them all now and then. That needs no lock, and keeps no more than
/// this many alive that nothing else uses. A frequent string is stored once more after each such round.
constexpr std::size_t most_remembered_strings = 3000;

}  // namespace

SharedString::SharedString(std::string_view text) {
  if (text.empty()) return;
  thread_local boost::unordered_flat_set<Shared<std::string>, HashOfContent, SameContent> recent;
  if (const auto known = recent.find(text); known != recent.end()) {
    text_ = *known;
    return;
  }
  if (recent.size() == most_remembered_strings) recent.clear();
  text_ = std::string(text);
  recent.insert(text_);
}

}  // namespace dray
