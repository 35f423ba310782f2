#include "api/encoding/lenient_json.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include <boost/json/stream_parser.hpp>

#include "base/encoding.h"
#include "base/text.h"

namespace dray::api {
namespace {

/// Boost reads a number that is too large as infinite, and would write that as no JSON.
void replace_infinities(json::value& value) {
  if (value.is_double() && !std::isfinite(value.get_double())) value = unrepresentable_value;
  if (json::array* array = value.if_array()) std::ranges::for_each(*array, replace_infinities);
  if (json::object* object = value.if_object()) {
    for (auto& member : *object) replace_infinities(member.value());
  }
}

json::value parse_strictly(std::string_view text, std::size_t& at, json::error_code& error) {
  json::parse_options options;
  options.max_depth = deepest_nesting;
  json::stream_parser parser({}, options);
  at += parser.write_some(text.substr(at), error);
  if (!error && !parser.done()) parser.finish(error);
  json::value parsed = error ? json::value() : parser.release();
  replace_infinities(parsed);
  return parsed;
}

/// The length of the quoted string that a text starts with, or of the whole text if the string does not end.
std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, text.size());
}

/// Whether a text starts with the escape of a UTF-16 surrogate whose second hex digit is one of these.
bool starts_with_surrogate(std::string_view text, std::string_view digits) {
  return text.size() >= 6 && (text.starts_with("\\ud") || text.starts_with("\\uD")) && digits.contains(text[3]);
}

void append_as_unicode(std::string& out, std::string_view quoted) {
  constexpr std::string_view leading = "89abAB";
  constexpr std::string_view trailing = "cdefCDEF";
  while (!quoted.empty()) {
    const auto character = first_character(quoted);
    std::size_t length = character ? character->bytes : 1;
    bool is_valid = character.has_value();
    if (starts_with_surrogate(quoted, leading) || starts_with_surrogate(quoted, trailing)) {
      is_valid = starts_with_surrogate(quoted, leading) && starts_with_surrogate(quoted.substr(6), trailing);
      length = is_valid ? 12 : 6;
    } else if (quoted.front() == '\\') {
      length = std::min<std::size_t>(2, quoted.size());
    }
    out += is_valid ? quoted.substr(0, length) : "\\ufffd";
    quoted.remove_prefix(length);
  }
}

/// The length of the string, the number or the single other byte that a text starts with.
std::size_t token_length(std::string_view text) {
  if (text.front() == '"') return string_length(text);
  if (text.front() != '-' && !is_digit(text.front())) return 1;
  return std::min(text.find_first_not_of("0123456789+-.eE"), text.size());
}

bool has_huge_exponent(std::string_view token) {
  const std::size_t mark = token.find_first_of("eE");
  return mark != std::string_view::npos && token.size() - mark > 9;
}

struct Rewritten {
  std::string text;
  /// How many bytes of the original text `text` stands for.
  std::size_t replaces = 0;
};

/// Copies the object or list that a text starts with, replacing what the parser cannot take; nothing if it does not
/// end.
/// It counts brackets instead of recursing, so that no depth can overflow the stack.
std::optional<Rewritten> rewrite_for_parser(std::string_view text) {
  const std::string placeholder = fmt::format("\"{}\"", unrepresentable_value);
  Rewritten out{.replaces = text.find_first_not_of(" \t\r\n")};
  std::size_t depth = 0;
  while (out.replaces < text.size()) {
    const std::string_view token = text.substr(out.replaces, token_length(text.substr(out.replaces)));
    out.replaces += token.size();
    const bool opens = token == "{" || token == "[";
    if (opens) ++depth;
    if (depth == 0) return std::nullopt;
    if (depth > deepest_nesting) {
      if (opens && depth == deepest_nesting + 1) out.text += placeholder;
    } else if (token.starts_with('"')) {
      append_as_unicode(out.text, token);
    } else {
      out.text += has_huge_exponent(token) ? placeholder : token;
    }
    if (token == "}" || token == "]") --depth;
    if (depth == 0) return out;
  }
  return std::nullopt;
}

}  // namespace

json::value parse_value_at(std::string_view text, std::size_t& at, json::error_code& error) {
  const std::size_t start = at;
  json::value parsed = parse_strictly(text, at, error);
  if (!error || error == json::error::incomplete) return parsed;
  const auto rewritten = rewrite_for_parser(text.substr(start));
  if (!rewritten) return parsed;
  std::size_t rewritten_at = 0;
  json::error_code rewritten_error;
  json::value repaired = parse_strictly(rewritten->text, rewritten_at, rewritten_error);
  if (rewritten_error) return parsed;
  error = {};
  at = start + rewritten->replaces;
  return repaired;
}

}  // namespace dray::api
