#include "api/encoding/json.h"

#include <cmath>

#include <boost/json/serialize.hpp>

#include "api/encoding/lenient_json.h"
#include "api/encoding/text_window.h"
#include "base/encoding.h"
#include "base/text.h"

namespace dray::api {
namespace {

void write_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const Character character = first_character(text).value_or(Character{.code = 0xfffd, .bytes = 1});
    if (is_terminal_control(character.code) || character.code == 0xfffd) {
      out += fmt::format("\\u{:04x}", character.code);
    } else {
      if (character.code == '"' || character.code == '\\') out += '\\';
      out += text.substr(0, character.bytes);
    }
    text.remove_prefix(character.bytes);
  }
  out += '"';
}

void write_pretty(std::string& out, const json::value& value, std::size_t indent) {
  const auto next_line = [&](char before, std::size_t width) { out.append({before, '\n'}).append(width, ' '); };
  if (const auto* object = value.if_object(); object && !object->empty()) {
    for (const auto& member : *object) {
      next_line(&member == object->begin() ? '{' : ',', indent + 2);
      write_string(out, member.key());
      out += ": ";
      write_pretty(out, member.value(), indent + 2);
    }
    out.append("\n").append(indent, ' ').append("}");
  } else if (const auto* array = value.if_array(); array && !array->empty()) {
    for (const auto& element : *array) {
      next_line(&element == array->begin() ? '[' : ',', indent + 2);
      write_pretty(out, element, indent + 2);
    }
    out.append("\n").append(indent, ' ').append("]");
  } else if (const auto* text = value.if_string()) {
    write_string(out, *text);
  } else if (const double* number = value.if_double(); number && *number != std::trunc(*number)) {
    out += fmt::format("{}", *number);  // Boost writes 0.9 as 9E-1, which YAML 1.1 takes for text.
  } else {
    out += json::serialize(value);
  }
}

}  // namespace

std::unexpected<Error> syntax_error(std::size_t line, json::error_code error) {
  if (error == json::error::incomplete) return fail(Fault::BadInput, "line {}: the JSON is cut short", line);
  if (error == json::error::too_deep) return fail(Fault::BadInput, "line {}: nested too deeply", line);
  return fail(Fault::BadInput, "line {}: invalid JSON ({})", line, error.message());
}

Result<std::vector<json::value>> parse_json_sequence(std::string_view text) {
  std::vector<json::value> values;
  for (std::size_t at = 0; !trim(text.substr(at)).empty();) {
    json::error_code error;
    values.push_back(parse_value_at(text, at, error));
    if (error) return syntax_error(TextWindow(text).line_at(at), error);
  }
  return values;
}

Result<json::value> parse_json(std::string_view text) {
  auto values = DRAY_TRY(parse_json_sequence(text));
  if (values.size() != 1) return fail(Fault::BadInput, "expected one JSON value, found {}", values.size());
  return std::move(values.front());
}

std::string to_compact_json(const json::value& value) { return json::serialize(value); }

std::string to_pretty_json(const json::value& value) {
  std::string out;
  write_pretty(out, value, 0);
  out += '\n';
  return out;
}

void set_if_any(json::object& object, std::string_view key, json::value value) {
  const bool empty =
      value.is_null() || value == false || value == "" || value == json::array{} || value == json::object{};
  if (!empty) object[key] = std::move(value);
}

void restore(json::object& object, const UnknownFields& rest) {
  if (rest.json.empty()) return;
  const json::value others = parse_json(rest.json).value();
  for (const auto& member : others.as_object()) object[member.key()] = member.value();
}

json::value to_json(std::optional<Time> time) { return time ? json::value(format_time(*time)) : json::value(); }

json::value merge_patch(const json::value& from, const json::value& to) {
  if (!from.is_object() || !to.is_object()) return to;
  json::object patch;
  for (const auto& member : from.get_object()) {
    if (!to.get_object().contains(member.key())) patch[member.key()] = nullptr;
  }
  for (const auto& member : to.get_object()) {
    const json::value* old = from.get_object().if_contains(member.key());
    if (old && *old == member.value()) continue;
    patch[member.key()] = old ? merge_patch(*old, member.value()) : member.value();
  }
  return patch;
}

}  // namespace dray::api
