#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "cel/kubernetes.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;

/// One part of a pre-release, such as "rc" or 1. A number sorts before any word.
using Identifier = std::variant<std::uint64_t, std::string>;

/// A semantic version. Its build metadata is dropped, since no comparison looks at it.
struct Semver {
  static constexpr std::string_view type_name = "kubernetes.Semver";

  [[nodiscard]] std::size_t weight() const { return length; }
  bool operator==(const Semver& other) const { return numbers == other.numbers && prerelease == other.prerelease; }

  std::array<std::uint64_t, 3> numbers{};
  std::vector<Identifier> prerelease;
  std::size_t length = 0;
};

Int compare_versions(const Semver& a, const Semver& b) {
  const auto key = [](const Semver& version) {
    return std::tuple(version.numbers, version.prerelease.empty(), version.prerelease);
  };
  if (a == b) return 0;
  return key(a) < key(b) ? -1 : 1;
}

std::optional<std::uint64_t> parse_version_number(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const bool valid =
      error == std::errc{} && end == digits.data() + digits.size() && (digits == "0" || !digits.starts_with('0'));
  return valid ? std::optional(number) : std::nullopt;
}

bool is_word(std::string_view text) {
  return !text.empty() &&
         to_lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

Result<Semver> parse_semver(std::string_view text) {
  const auto invalid = [&] { return refuse("\"{}\" is not a semantic version such as 1.2.3", truncate(text, 100)); };
  const std::string_view release = text.substr(0, text.find('+'));
  const std::string_view core = release.substr(0, release.find('-'));
  if (release != text && !std::ranges::all_of(split(text.substr(release.size() + 1), '.'), is_word)) return invalid();

  Semver version{.length = text.size()};
  const auto parts = split(core, '.');
  if (parts.size() != version.numbers.size()) return invalid();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto number = parse_version_number(parts[i]);
    if (!number) return invalid();
    version.numbers.at(i) = *number;
  }
  if (core == release) return version;
  for (const std::string_view part : split(release.substr(core.size() + 1), '.')) {
    const auto number = parse_version_number(part);
    if (!number && (!is_word(part) || std::ranges::all_of(part, is_digit))) return invalid();
    version.prerelease.push_back(number ? Identifier(*number) : Identifier(std::string(part)));
  }
  return version;
}

/// Normalising drops a leading v and leading zeros, and pads to three numbers.
Result<Semver> parse_maybe_normalised(std::string_view text, bool normalise) {
  if (!normalise) return parse_semver(text);
  std::string_view rest = text.substr(text.starts_with('v') ? 1 : 0);
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; rest.remove_prefix(std::min(end + 1, rest.size()))) {
    end = parts.size() < 2 ? rest.find('.') : std::string_view::npos;
    std::string_view& part = parts.emplace_back(rest.substr(0, end));
    while (part.size() > 1 && part.front() == '0' && is_digit(part[1])) part.remove_prefix(1);
  }
  if (parts.size() < 3 && parts.back().find_first_of("+-") != std::string_view::npos) return parse_semver(text);
  parts.resize(3, "0");
  return parse_semver(join(parts, "."));
}

}  // namespace

Value semver(std::string_view text) { return to_value(parse_semver(text)); }

void add_semvers(Library& library) {
  library.function("semver", parse_semver);
  library.function("semver", parse_maybe_normalised);
  library.function("isSemver", [](std::string_view text) { return parse_semver(text).has_value(); });
  library.function("isSemver", [](std::string_view text, bool normalise) {
    return parse_maybe_normalised(text, normalise).has_value();
  });
  library.method("compareTo", compare_versions);
  library.method("isGreaterThan", [](const Semver& a, const Semver& b) { return compare_versions(a, b) > 0; });
  library.method("isLessThan", [](const Semver& a, const Semver& b) { return compare_versions(a, b) < 0; });
  library.method("major", [](const Semver& version) { return static_cast<Int>(version.numbers[0]); });
  library.method("minor", [](const Semver& version) { return static_cast<Int>(version.numbers[1]); });
  library.method("patch", [](const Semver& version) { return static_cast<Int>(version.numbers[2]); });
}

}  // namespace dray::cel
