#include <re2/re2.h>

#include "base/encoding.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;

/// A compiled pattern. It is not a type of the language: the checker wraps every pattern argument in a call that makes
/// one.
struct Regex {
  static constexpr std::string_view type_name = "regex";

  /// Matching takes time in proportion to the program, which repeats can make far larger than the pattern.
  [[nodiscard]] std::size_t weight() const { return static_cast<std::size_t>(program->ProgramSize()) / 2; }
  bool operator==(const Regex&) const = default;

  std::shared_ptr<const RE2> program;
};

Result<Regex> compile(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(1L << 20U);
  Regex regex{std::make_shared<const RE2>(re2::StringPiece(pattern.data(), pattern.size()), options)};
  if (!regex.program->ok()) return refuse("invalid regular expression: {}", regex.program->error());
  return regex;
}

/// Finds at most `most` matches, or all if `most` is negative. An empty match right after another does not count.
std::vector<std::string> find_all(std::string_view text, const Regex& regex, Int most) {
  std::vector<std::string> found;
  const re2::StringPiece whole(text.data(), text.size());
  std::size_t previous_end = std::string_view::npos;
  re2::StringPiece match;
  for (std::size_t at = 0; at <= text.size() && std::ssize(found) != most &&
                           regex.program->Match(whole, at, text.size(), RE2::UNANCHORED, &match, 1);) {
    const auto start = static_cast<std::size_t>(match.data() - text.data());
    if (!match.empty() || start != previous_end) found.emplace_back(match.data(), match.size());
    previous_end = start + match.size();
    for (at = std::max(previous_end, start + 1); at < text.size() && is_utf8_continuation(text[at]);) ++at;
  }
  return found;
}

bool matches(std::string_view text, const Regex& regex) {
  return RE2::PartialMatch({text.data(), text.size()}, *regex.program);
}

std::string find_first(std::string_view text, const Regex& regex) {
  auto found = find_all(text, regex, 1);
  return found.empty() ? "" : std::move(found.front());
}

}  // namespace

void add_regexes(Library& library) {
  library.function(std::string(compile_regex), compile, Cost::Compile);
  library.function("matches", matches, Cost::Product);
  library.method("matches", matches, Cost::Product);
  library.method("find", find_first, Cost::Product);
  // Finding each match can take a pass over all the rest of the text.
  library.method("findAll", find_all, Cost::Square);
  library.method(
      "findAll", [](std::string_view text, const Regex& regex) { return find_all(text, regex, -1); }, Cost::Square);
}

}  // namespace dray::cel
