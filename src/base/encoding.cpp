#include "base/encoding.h"

#include <algorithm>
#include <array>
#include <bit>

namespace dray {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The smallest code point that needs one, two, three and four bytes.
constexpr std::array<std::uint32_t, 4> utf8_thresholds{0, 0x80, 0x800, 0x10000};

constexpr bool is_surrogate(std::uint32_t code) { return code >= 0xd800 && code <= 0xdfff; }

Result<std::string> from_utf16(std::string_view bytes, std::endian order) {
  if (bytes.size() % 2 != 0) return fail(Fault::BadInput, "the UTF-16 text ends in the middle of a character");
  const std::size_t high = order == std::endian::big ? 0 : 1;
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    return (static_cast<unsigned char>(bytes[at + high]) * 256U) + static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (is_surrogate(code)) {
      at += 2;
      if (code >= 0xdc00 || at >= bytes.size() || (unit(at) & 0xfc00U) != 0xdc00) {
        return fail(Fault::BadInput, "invalid UTF-16 at byte {}", at - 2);
      }
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return Character{.code = lead, .bytes = 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return std::nullopt;
  std::uint32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!is_utf8_continuation(byte)) return std::nullopt;
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  if (code < utf8_thresholds.at(bytes - 1) || !is_unicode_scalar(code)) return std::nullopt;
  return Character{.code = code, .bytes = bytes};
}

bool is_unicode_scalar(std::uint32_t code) { return code <= 0x10ffff && !is_surrogate(code); }

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const auto character = first_character(text);
    if (!character) return false;
    text.remove_prefix(character->bytes);
  }
  return true;
}

std::size_t count_characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_utf8_continuation));
}

void append_utf8(std::string& text, std::uint32_t code) {
  unsigned trailing = 3;
  while (code < utf8_thresholds.at(trailing)) --trailing;
  const std::uint32_t marker = trailing == 0 ? 0U : 0xff80U >> trailing;
  text += static_cast<char>(marker | (code >> (6 * trailing)));
  while (trailing > 0) {
    --trailing;
    text += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3fU));
  }
}

bool is_terminal_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool has_utf16_mark(std::string_view bytes) { return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"); }

Result<std::string> to_utf8(std::string bytes) {
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes, std::endian::little);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(bytes, std::endian::big);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string text;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const char byte : bytes) {
    pending = (pending << 8U) | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += base64_digits[(pending >> (bits - 6)) & 0x3fU];
  }
  if (bits > 0) text += base64_digits[(pending << (6 - bits)) & 0x3fU];
  text.append((4 - (text.size() % 4)) % 4, '=');
  return text;
}

Result<std::string> decode_base64(std::string_view text) {
  std::string bytes;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const char c : text) {
    if (std::string_view("= \t\r\n").contains(c)) continue;
    const auto digit = base64_digits.find(c);
    if (digit == std::string_view::npos) return fail(Fault::BadInput, "not valid base64");
    pending = (pending << 6U) | static_cast<std::uint32_t>(digit);
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(pending >> bits);
    }
  }
  return bytes;
}

std::string escape_for_url(std::string_view text) {
  const std::string_view letters_and_digits = base64_digits.substr(0, 62);
  std::string escaped;
  for (const char c : text) {
    if (letters_and_digits.contains(c) || std::string_view("-_.~").contains(c)) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

}  // namespace dray
