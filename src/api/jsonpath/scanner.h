#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/encoding/json.h"
#include "base/result.h"

namespace dray::api::jsonpath {

/// Reads the words of a template from left to right.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] bool sees(std::string_view prefix) const { return rest_.starts_with(prefix); }
  [[nodiscard]] bool sees_any_of(std::string_view characters) const;
  /// Whether a letter, a digit or an underscore is next.
  [[nodiscard]] bool sees_name() const;
  /// Whether a quoted text, a number, true or false is next.
  [[nodiscard]] bool sees_constant() const;

  /// Passes over `prefix` if it is next, and returns whether it was.
  bool skip(std::string_view prefix);
  /// Likewise, but not if `word` is only the start of a longer name.
  bool skip_word(std::string_view word);
  void skip_spaces();
  [[nodiscard]] Result<> expect(std::string_view prefix);

  /// All up to the next `stop`, or up to the end.
  std::string_view text_until(char stop);
  /// All up to one of `stops`, or up to the end. A backslash makes the character after it a part of the name.
  std::string name_until(std::string_view stops);
  /// Nothing if no integer is next.
  std::optional<std::int64_t> integer();
  [[nodiscard]] Result<json::value> constant();

  /// An error that says what should have been next, and what is.
  [[nodiscard]] std::unexpected<Error> expected(std::string_view what) const;
  /// An error at the current place.
  [[nodiscard]] std::unexpected<Error> refuse(std::string_view problem) const;

 private:
  [[nodiscard]] bool sees_word(std::string_view word) const;
  char take();
  Result<json::value> number();
  Result<std::string> quoted();
  Result<> append_escape(std::string& text);
  Result<std::uint32_t> digits(std::size_t count, int base);

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace dray::api::jsonpath
