#include "cel/lexer.h"

#include <charconv>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cel/syntax.h"

namespace dray::cel {
namespace {

constexpr bool starts_word(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  Token next() {
    skip_blanks_and_comments();
    start_ = at_;
    if (at_ == source_.size()) return token(Token::Type::End);
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    while (starts_word(peek()) || is_digit(peek())) ++at_;
    const std::string word = to_lower(taken());
    if (is_quote(peek()) && contains(std::array{"", "r", "b", "br", "rb"}, word))
      return quoted(word.contains('r'), word.contains('b'));
    if (taken() == "true" || taken() == "false") return token(Token::Type::Literal, taken() == "true");
    if (taken() == "null") return token(Token::Type::Literal);
    if (taken() == "in") return token(Token::Type::Symbol);
    return word.empty() ? symbol() : token(Token::Type::Word);
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  [[nodiscard]] std::string_view taken() const { return source_.substr(start_, at_ - start_); }
  [[nodiscard]] Token token(Token::Type type, Value value = {}) const {
    return {type, start_, taken(), std::move(value)};
  }

  bool take(std::string_view text) {
    const bool found = source_.substr(at_).starts_with(text);
    if (found) at_ += text.size();
    return found;
  }

  void take_all(std::string_view characters) {
    at_ = std::min(source_.find_first_not_of(characters, at_), source_.size());
  }

  void skip_blanks_and_comments() {
    for (take_all(" \t\r\n\f"); take("//"); take_all(" \t\r\n\f"))
      at_ = std::min(source_.find('\n', at_), source_.size());
  }

  Token symbol() {
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "&&", "||"}) {
      if (take(pair)) return token(Token::Type::Symbol);
    }
    if (peek() == '=') throw SourceError(at_, "unexpected '='; to compare, use ==");
    if (peek() == '`') throw SourceError(at_, "names in backticks are not enabled; use [\"name\"]");
    if (!std::string_view("()[]{}.,?:+-*/%!<>").contains(peek())) throw SourceError(at_, "unexpected character");
    ++at_;
    return token(Token::Type::Symbol);
  }

  template <class Number, class... Base>
  [[nodiscard]] Number read(std::string_view digits, Base... base) const {
    Number number{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base...);
    if (error == std::errc{} && end == digits.data() + digits.size()) return number;
    if constexpr (std::is_floating_point_v<Number>) {
      if (to_lower(digits).contains("e-")) return 0;  // Too small is zero, not an error.
    }
    throw SourceError(start_, "invalid number, or one out of range");
  }

  Token number() {
    constexpr std::string_view decimal = "0123456789";
    const bool hex = take("0x");
    take_all(hex ? "0123456789abcdefABCDEF" : decimal);
    const std::size_t end_of_integer = at_;
    if (!hex && peek() == '.' && is_digit(peek(1))) {
      ++at_;
      take_all(decimal);
    }
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if (!hex && (peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      take_all(decimal);
    }
    if (at_ != end_of_integer) return token(Token::Type::Literal, read<double>(taken()));
    const auto magnitude = read<std::uint64_t>(taken().substr(hex ? 2 : 0), hex ? 16 : 10);
    return token(take("u") || take("U") ? Token::Type::Literal : Token::Type::Integer, magnitude);
  }

  Token quoted(bool raw, bool bytes) {
    const std::string triple(3, peek());
    const std::string_view quote = std::string_view(triple).substr(source_.substr(at_).starts_with(triple) ? 0 : 2);
    at_ += quote.size();
    std::string text;
    while (!take(quote)) {
      const bool line_ends = peek() == '\n' || peek() == '\r';
      if (at_ == source_.size() || (line_ends && quote.size() == 1))
        throw SourceError(start_, "the string is not closed");
      if (!raw && take("\\")) {
        escape(text, bytes);
      } else if (take("\r\n") || take("\r")) {
        text += '\n';
      } else {
        text += source_[at_++];
      }
    }
    return token(Token::Type::Literal, bytes ? Value(Bytes(std::move(text))) : Value(std::move(text)));
  }

  void escape(std::string& text, bool bytes) {
    const std::size_t backslash = at_ - 1;
    const char letter = peek();
    if (const auto simple = std::string_view("abfnrtv\\'\"`?").find(letter); simple != std::string_view::npos) {
      text += std::string_view("\a\b\f\n\r\t\v\\'\"`?")[simple];
      ++at_;
      return;
    }
    const bool octal = letter >= '0' && letter <= '3';
    std::size_t length = octal ? 3 : 0;
    if (take("x") || take("X"))
      length = 2;
    else if (!bytes && take("u"))
      length = 4;
    else if (!bytes && take("U"))
      length = 8;
    const std::string_view digits = source_.substr(at_, length);
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, octal ? 8 : 16);
    if (error != std::errc{} || std::cmp_not_equal(end - digits.data(), length) || !is_unicode_scalar(code)) {
      throw SourceError(backslash, "invalid escape; for a backslash, write two, or use r\"...\"");
    }
    at_ += length;
    if (bytes) {
      text += static_cast<char>(code);
    } else {
      append_utf8(text, code);
    }
  }

  std::string_view source_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().type != Token::Type::End) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace dray::cel
