#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray {

struct Character {
  std::uint32_t code;
  std::size_t bytes;
};

/// The character that a non-empty text starts with; nothing if the text does not start with valid UTF-8.
[[nodiscard]] std::optional<Character> first_character(std::string_view text);

[[nodiscard]] constexpr bool is_utf8_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

/// Whether Unicode has, or may get, a character with this code.
[[nodiscard]] bool is_unicode_scalar(std::uint32_t code);
[[nodiscard]] bool is_utf8(std::string_view text);
[[nodiscard]] std::size_t count_characters(std::string_view text);
void append_utf8(std::string& text, std::uint32_t code);

/// Whether the character could disturb a terminal: a control character, a line separator, or a mark that changes the
/// direction of text.
[[nodiscard]] bool is_terminal_control(std::uint32_t code);

[[nodiscard]] bool has_utf16_mark(std::string_view bytes);

/// Drops a byte order mark, and converts the text if the mark says UTF-16.
[[nodiscard]] Result<std::string> to_utf8(std::string bytes);

[[nodiscard]] std::string encode_base64(std::string_view bytes);

/// Decodes base64. White space, as found in wrapped certificates, is ignored.
[[nodiscard]] Result<std::string> decode_base64(std::string_view text);

[[nodiscard]] std::string escape_for_url(std::string_view text);

}  // namespace dray
