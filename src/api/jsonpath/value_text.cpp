#include "api/jsonpath/value_text.h"

#include <map>

#include "base/text.h"

namespace dray::api::jsonpath {
namespace {

std::map<std::string_view, const json::value*> sorted_members(const json::object& object) {
  std::map<std::string_view, const json::value*> members;
  for (const auto& member : object) members.emplace(member.key(), &member.value());
  return members;
}

/// Go's JSON also escapes the characters of HTML.
std::string go_json_string(std::string_view text) {
  std::string out;
  for (const char c : printable(to_compact_json(json::string(text)))) {
    if (c == '<' || c == '>' || c == '&') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string go_json(const json::value& value) {
  if (const json::object* object = value.if_object()) {
    const auto member_text = [](const auto& each) { return go_json_string(each.first) + ":" + go_json(*each.second); };
    return "{" + join(sorted_members(*object), ",", member_text) + "}";
  }
  if (const json::array* array = value.if_array()) return "[" + join(*array, ",", go_json) + "]";
  if (const json::string* text = value.if_string()) return go_json_string(*text);
  return value.is_double() ? fmt::format("{}", value.get_double()) : to_compact_json(value);
}

}  // namespace

std::string template_text(const json::value& value) {
  return value.is_string() ? printable(value.get_string()) : go_json(value);
}

std::string column_text(const json::value& value) {
  if (const json::object* object = value.if_object()) {
    const auto member_text = [](const auto& each) { return printable(each.first) + ":" + column_text(*each.second); };
    return "map[" + join(sorted_members(*object), " ", member_text) + "]";
  }
  if (const json::array* array = value.if_array()) return "[" + join(*array, " ", column_text) + "]";
  return value.is_null() ? "<nil>" : template_text(value);
}

}  // namespace dray::api::jsonpath
