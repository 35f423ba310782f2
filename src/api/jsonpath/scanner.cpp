#include "api/jsonpath/scanner.h"

#include <charconv>

#include "base/encoding.h"
#include "base/text.h"

namespace dray::api::jsonpath {
namespace {

bool starts_with_name(std::string_view text) {
  if (text.empty()) return false;
  const char c = text.front();
  const bool is_beyond_ascii = static_cast<unsigned char>(c) >= 0x80;
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_beyond_ascii;
}

}  // namespace

bool Scanner::sees_any_of(std::string_view characters) const { return !at_end() && characters.contains(rest_.front()); }

bool Scanner::sees_name() const { return starts_with_name(rest_); }

bool Scanner::sees_word(std::string_view word) const {
  return sees(word) && !starts_with_name(rest_.substr(word.size()));
}

bool Scanner::sees_constant() const {
  return sees_any_of("\"'+-0123456789") || sees_word("true") || sees_word("false");
}

bool Scanner::skip(std::string_view prefix) {
  if (!sees(prefix)) return false;
  rest_.remove_prefix(prefix.size());
  return true;
}

bool Scanner::skip_word(std::string_view word) { return sees_word(word) && skip(word); }

void Scanner::skip_spaces() {
  while (sees(" ")) take();
}

Result<> Scanner::expect(std::string_view prefix) {
  if (skip(prefix)) return {};
  return expected(prefix);
}

char Scanner::take() {
  const char next = rest_.front();
  rest_.remove_prefix(1);
  return next;
}

std::string_view Scanner::text_until(char stop) {
  const std::string_view text = rest_.substr(0, rest_.find(stop));
  rest_.remove_prefix(text.size());
  return text;
}

std::string Scanner::name_until(std::string_view stops) {
  std::string name;
  while (!at_end() && !sees_any_of(stops)) {
    skip("\\");
    if (!at_end()) name += take();
  }
  return name;
}

std::optional<std::int64_t> Scanner::integer() {
  const std::string_view text = rest_.substr(0, rest_.find_first_not_of("0123456789", sees("-") ? 1 : 0));
  const std::optional<std::int64_t> value = parse_integer(text);
  if (value) rest_.remove_prefix(text.size());
  return value;
}

Result<json::value> Scanner::constant() {
  if (skip_word("true")) return json::value(true);
  if (skip_word("false")) return json::value(false);
  if (!sees_any_of("\"'")) return number();
  const std::string text = DRAY_TRY(quoted());
  return json::value(json::string(text));
}

Result<json::value> Scanner::number() {
  skip("+");
  const std::string_view text = rest_.substr(0, rest_.find_first_not_of("0123456789.", sees("-") ? 1 : 0));
  double fraction = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), fraction);
  if (error != std::errc{} || end != text.data() + text.size()) return expected("a number");
  rest_.remove_prefix(text.size());
  const std::optional<std::int64_t> whole = parse_integer(text);
  return whole ? json::value(*whole) : json::value(fraction);
}

Result<std::string> Scanner::quoted() {
  const std::string quote(1, take());
  std::string text;
  while (!skip(quote)) {
    if (at_end() || sees("\n")) return expected("the closing " + quote);
    if (skip("\\")) {
      DRAY_TRY(append_escape(text));
    } else {
      text += take();
    }
  }
  return text;
}

/// The escapes are those of Go's strings.
Result<> Scanner::append_escape(std::string& text) {
  constexpr std::string_view letters = "abfnrtv\\\"'";
  constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\\"'";
  if (sees_any_of(letters)) {
    text += meanings[letters.find(take())];
  } else if (sees_any_of("uU")) {
    const std::size_t length = take() == 'u' ? 4 : 8;
    const std::uint32_t code = DRAY_TRY(digits(length, 16));
    if (!is_unicode_scalar(code)) return refuse("Unicode has no character with this code");
    append_utf8(text, code);
  } else if (skip("x")) {
    text += static_cast<char>(DRAY_TRY(digits(2, 16)));
  } else if (sees_any_of("0123")) {
    text += static_cast<char>(DRAY_TRY(digits(3, 8)));
  } else {
    return expected("an escape such as \\n or \\t");
  }
  return {};
}

Result<std::uint32_t> Scanner::digits(std::size_t count, int base) {
  const std::string_view text = rest_.substr(0, count);
  std::uint32_t value = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), value, base).ptr;
  if (text.size() < count || end != text.data() + text.size()) return expected(counted(count, "digit"));
  rest_.remove_prefix(count);
  return value;
}

std::unexpected<Error> Scanner::expected(std::string_view what) const {
  if (at_end()) return refuse(fmt::format("expected {}, but the text ends", what));
  return refuse(fmt::format("expected {}, but found \"{}\"", what, printable(truncate(rest_, 16))));
}

std::unexpected<Error> Scanner::refuse(std::string_view problem) const {
  const std::size_t read = count_characters(text_.substr(0, text_.size() - rest_.size()));
  return fail(Fault::BadInput, "at character {}: {}", read + 1, problem);
}

}  // namespace dray::api::jsonpath
