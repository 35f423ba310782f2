#include "api/encoding/json.h"

#include <algorithm>
#include <cmath>

#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>

#include "api/encoding/json_stream.h"
#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

/// The path from one value down to another, such as ".spec.devices[2]".
std::optional<std::string> path_to(const json::value& from, const json::value* to) {
  if (&from == to) return "";
  if (const auto* object = from.if_object()) {
    for (const auto& member : *object) {
      if (auto rest = path_to(member.value(), to)) return fmt::format(".{}{}", member.key_c_str(), *rest);
    }
  } else if (const auto* array = from.if_array()) {
    for (std::size_t index = 0; index < array->size(); ++index) {
      if (auto rest = path_to((*array)[index], to)) return fmt::format("[{}]{}", index, *rest);
    }
  }
  return std::nullopt;
}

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

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::unexpected<Error> syntax_error(std::string_view text, std::size_t offset, json::error_code error) {
  const std::size_t line = line_at(text, offset);
  if (error == json::error::incomplete) return fail(Fault::BadInput, "line {}: the JSON is cut short", line);
  if (error == json::error::too_deep) return fail(Fault::BadInput, "line {}: nested too deeply", line);
  return fail(Fault::BadInput, "line {}: invalid JSON ({})", line, error.message());
}

Result<std::vector<json::value>> parse_json_sequence(std::string_view text) {
  json::parse_options options;
  options.max_depth = deepest_nesting;
  json::stream_parser parser({}, options);
  std::vector<json::value> values;
  for (std::size_t at = 0; !trim(text.substr(at)).empty();) {
    json::error_code error;
    values.push_back(parse_value_at(parser, text, at, error));
    if (error) return syntax_error(text, at, error);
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

std::string FieldError::path_in(const json::value& root) const {
  const std::string path = path_to(root, at_).value_or("");
  return path.substr(path.starts_with('.') ? 1 : 0);
}

Error FieldError::explain(std::string_view path) const {
  return {.fault = Fault::BadInput, .message = path.empty() ? what() : fmt::format("{}: {}", path, what())};
}

void Field::refuse_type(std::string_view expected) const {
  refuse(
      fmt::format("expected {}, found {}", expected, value_->is_number() ? "number" : json::to_string(value_->kind())));
}

Field Field::operator[](std::string_view key) const {
  if (!value_) return Field();
  expect(json::kind::object, "an object");
  // Most objects are small, and most keys differ in length.
  for (const auto& member : value_->get_object()) {
    if (member.key().size() == key.size() && member.key() == key) return Field(&member.value());
  }
  return Field();
}

std::string_view Field::view() const {
  if (!value_) return {};
  expect(json::kind::string, "a string");
  return value_->get_string();
}

std::string Field::loose_text() const {
  if (value_ && value_->is_double()) return fmt::format("{}", value_->get_double());
  return value_ && (value_->is_number() || value_->is_bool()) ? json::serialize(*value_) : text();
}

std::string Field::required(std::string_view key) const {
  std::string found = (*this)[key].text();
  if (found.empty()) refuse(fmt::format("{} is missing", key));
  return found;
}

std::int64_t Field::integer(std::int64_t otherwise) const {
  if (!value_) return otherwise;
  expect(json::kind::int64, "an integer");
  return value_->get_int64();
}

std::size_t Field::count() const { return static_cast<std::size_t>(std::max<std::int64_t>(integer(), 0)); }

bool Field::flag() const {
  if (!value_) return false;
  expect(json::kind::bool_, "true or false");
  return value_->get_bool();
}

std::optional<Time> Field::time() const {
  if (!value_) return std::nullopt;
  return unwrap(parse_time(view()));
}

std::vector<Field> Field::items() const {
  return list([](const Field& item) { return item; });
}

std::vector<std::pair<std::string_view, Field>> Field::members() const {
  std::vector<std::pair<std::string_view, Field>> fields;
  if (!value_) return fields;
  expect(json::kind::object, "an object");
  fields.reserve(value_->get_object().size());
  for (const auto& member : value_->get_object()) fields.emplace_back(member.key(), Field(&member.value()));
  return fields;
}

UnknownFields Field::rest(std::initializer_list<std::string_view> modelled) const {
  if (!value_) return {};
  expect(json::kind::object, "an object");
  json::object others;
  for (const auto& member : value_->get_object()) {
    const std::string_view key = member.key();
    if (!member.value().is_null() && !contains(modelled, key)) others[key] = member.value();
  }
  UnknownFields rest{others.empty() ? "" : json::serialize(others)};
  // These members are kept in order to be written back, which must never change them.
  if (rest.json.contains(unrepresentable_value)) refuse("an unknown field has a value that cannot be represented");
  return rest;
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
