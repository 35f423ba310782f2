#include <algorithm>

#include "api/encoding/yaml.h"
#include "base/text.h"

namespace dray::api {
namespace {

/// Whether every YAML reader takes the text, unquoted, for that same text.
bool is_safe_unquoted(std::string_view text) {
  const auto letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto harmless = [&](char c) { return letter(c) || is_digit(c) || std::string_view("-_./ ").contains(c); };
  return !text.empty() && letter(text.front()) && text.back() != ' ' && std::ranges::all_of(text, harmless) &&
         resolve_plain_scalar(text).is_string();
}

/// A scalar or an empty collection as YAML. Where it needs quotes, its JSON form serves, since that is valid YAML.
std::string one_line(const json::value& value) {
  if (value.is_string() && is_safe_unquoted(value.get_string())) return std::string(value.get_string());
  return std::string(trim(to_pretty_json(value)));
}

bool is_block(const json::value& value) {
  return (value.is_object() && !value.get_object().empty()) || (value.is_array() && !value.get_array().empty());
}

/// Writes a value whose first line is already indented.
void write(std::string& out, const json::value& value, std::size_t indent) {
  if (!is_block(value)) {
    out.append(one_line(value)).append("\n");
  } else if (const auto* array = value.if_array()) {
    for (const auto& element : *array) {
      out.append(&element == array->begin() ? 0 : indent, ' ').append("- ");
      write(out, element, indent + 2);
    }
  } else {
    const json::object& object = value.get_object();
    for (const auto& member : object) {
      const std::size_t inner = member.value().is_array() ? indent : indent + 2;
      out.append(&member == object.begin() ? 0 : indent, ' ').append(one_line(json::string(member.key())));
      out.append(is_block(member.value()) ? ":\n" + std::string(inner, ' ') : ": ");
      write(out, member.value(), inner);
    }
  }
}

}  // namespace

std::string to_yaml(const json::value& value) {
  std::string out;
  write(out, value, 0);
  return out;
}

}  // namespace dray::api
