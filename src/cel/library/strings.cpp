// Positions in strings count characters, not bytes.

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;
using View = std::string_view;

Int length_of(View text) { return static_cast<Int>(count_characters(text)); }

/// The offset of the character that follows the one at `at`.
std::size_t next_character_offset(View text, std::size_t at) {
  for (++at; at < text.size() && is_utf8_continuation(text[at]);) ++at;
  return at;
}

Result<std::size_t> byte_offset(View text, Int position) {
  if (position < 0 || position > length_of(text)) return refuse("index {} is out of range", position);
  std::size_t at = 0;
  for (; position > 0; --position) at = next_character_offset(text, at);
  return at;
}

Int position_of(View text, std::size_t at) { return at == View::npos ? -1 : length_of(text.substr(0, at)); }

Result<std::string> substring(View text, Int from, Int to) {
  const std::size_t start = DRAY_TRY(byte_offset(text, from));
  const std::size_t end = DRAY_TRY(byte_offset(text, to));
  if (start > end) return refuse("the range from {} to {} is backwards", from, to);
  return std::string(text.substr(start, end - start));
}

template <bool Last>
Result<Int> search(View text, View part, Int from) {
  if (part.empty() && from >= 0) return std::min(from, length_of(text));
  if (from >= length_of(text)) return -1;
  const std::size_t at = DRAY_TRY(byte_offset(text, from));
  return position_of(text, Last ? text.rfind(part, at) : text.find(part, at));
}

/// Splits a text into at most `most` parts, or into any number if `most` is negative.
std::vector<std::string> split_at(View text, View separator, Int most) {
  std::vector<std::string> parts;
  if (most == 0 || (text.empty() && separator.empty())) return parts;
  while (std::ssize(parts) + 1 != most) {
    const std::size_t end = separator.empty() ? next_character_offset(text, 0) : text.find(separator);
    if (end >= text.size()) break;
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.emplace_back(text);
  return parts;
}

Result<std::string> replace(View text, View old, View replacement, Int most) {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = text.find(old); at != View::npos && most != 0; most -= most > 0 ? 1 : 0) {
    result.append(text.substr(copied, at - copied)).append(replacement);
    if (result.size() > max_value_weight) return refuse("the result is too long");
    copied = at + old.size();
    at = text.find(old, old.empty() ? next_character_offset(text, at) : copied);
  }
  return result.append(text.substr(copied));
}

Value join_list(Arguments arguments) {
  const auto& items = arguments[0].list();
  if (!std::ranges::all_of(items, [](const Value& item) { return item.is(Kind::String); }))
    return Failure{"join needs a list of strings"};
  const View separator = arguments.size() > 1 ? View(arguments[1].text()) : "";
  if (items.size() * separator.size() > max_value_weight) return Failure{"the result is too long"};
  return join(items, separator, &Value::text);
}

bool is_space(std::uint32_t code) {
  return (code >= 0x09 && code <= 0x0d) || code == 0x20 || code == 0x85 || code == 0xa0 || code == 0x1680 ||
         (code >= 0x2000 && code <= 0x200a) || code == 0x2028 || code == 0x2029 || code == 0x202f || code == 0x205f ||
         code == 0x3000;
}

std::string trim_spaces(View text) {
  std::size_t start = text.size();
  std::size_t end = text.size();
  for (std::size_t at = 0; at < text.size(); at = next_character_offset(text, at)) {
    const auto character = first_character(text.substr(at));
    if (character && is_space(character->code)) continue;
    start = std::min(start, at);
    end = next_character_offset(text, at);
  }
  return std::string(text.substr(start, end - start));
}

std::string to_upper(View text) {
  std::string raised(text);
  for (char& c : raised) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return raised;
}

}  // namespace

std::string quote(View text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto escape = View("\a\b\f\n\r\t\v\\\"").find(c);
    if (escape != View::npos) quoted += '\\';
    quoted += escape == View::npos ? c : View("abfnrtv\\\"")[escape];
  }
  return quoted + '"';
}

void add_strings(Library& library) {
  library.method("contains", [](View text, View part) { return text.contains(part); }, Cost::Product);
  library.method("startsWith", [](View text, View part) { return text.starts_with(part); });
  library.method("endsWith", [](View text, View part) { return text.ends_with(part); });
  library.method("charAt",
                 [](View text, Int at) { return substring(text, at, at >= 0 && at < length_of(text) ? at + 1 : at); });
  library.method("indexOf", [](View text, View part) { return position_of(text, text.find(part)); }, Cost::Product);
  library.method("indexOf", search<false>, Cost::Product);
  library.method(
      "lastIndexOf", [](View text, View part) { return position_of(text, text.rfind(part)); }, Cost::Product);
  library.method("lastIndexOf", search<true>, Cost::Product);
  library.method("lowerAscii", to_lower);
  library.method("upperAscii", to_upper);
  library.method("replace", [](View text, View old, View with) { return replace(text, old, with, -1); }, Cost::Product);
  library.method("replace", replace, Cost::Product);
  library.method("split", [](View text, View separator) { return split_at(text, separator, -1); }, Cost::Product);
  library.method("split", split_at, Cost::Product);
  library.method("substring", [](View text, Int from) { return substring(text, from, length_of(text)); });
  library.method("substring", substring);
  library.method("trim", trim_spaces);
  library.function("strings.quote", quote);
  const Type string{Kind::String};
  library.method("join", Overload{{list_of(string)}, string, join_list});
  library.method("join", Overload{{list_of(string), string}, string, join_list});
}

}  // namespace dray::cel
