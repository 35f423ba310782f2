#pragma once

// What every JSON reader and writer shares. Keep it out of headers outside api/.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/json/value.hpp>

#include "api/meta.h"
#include "base/result.h"

namespace dray {
namespace json = boost::json;
}

namespace dray::api {

inline constexpr std::size_t deepest_nesting = 200;

/// Parses exactly one JSON value. An error names the line.
[[nodiscard]] Result<json::value> parse_json(std::string_view text);
/// Parses any number of JSON values that follow one another.
[[nodiscard]] Result<std::vector<json::value>> parse_json_sequence(std::string_view text);

/// The line, from 1, of the byte at an offset.
[[nodiscard]] std::size_t line_at(std::string_view text, std::size_t offset);

/// The error for a text at whose `offset` the parser has stopped.
[[nodiscard]] std::unexpected<Error> syntax_error(std::string_view text, std::size_t offset, json::error_code error);

[[nodiscard]] std::string to_compact_json(const json::value& value);
/// The value as indented JSON with a final newline. Characters that could control a terminal are escaped.
[[nodiscard]] std::string to_pretty_json(const json::value& value);

/// Thrown by Field; `read_fields` turns it into an Error.
class FieldError : public std::runtime_error {
 public:
  FieldError(const json::value* at, const std::string& problem) : std::runtime_error(problem), at_(at) {}
  /// The path from `root` to the faulty field, such as "spec.devices[2]".
  [[nodiscard]] std::string path_in(const json::value& root) const;

  /// An Error whose message is the path, followed by the problem.
  [[nodiscard]] Error explain(std::string_view path) const;

 private:
  const json::value* at_;
};

/// A place in a JSON document. Absent and null read as empty; a value of the wrong type throws FieldError.
class Field {
 public:
  explicit Field(const json::value* value = nullptr) : value_(value && !value->is_null() ? value : nullptr) {}

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] const json::value* raw() const { return value_; }
  [[nodiscard]] bool is_object() const { return value_ && value_->is_object(); }

  [[nodiscard]] std::string_view view() const;
  [[nodiscard]] std::string text() const { return std::string(view()); }
  /// Like `text`, but also accepts a number or a boolean, which an unquoted YAML scalar may turn out to be.
  [[nodiscard]] std::string loose_text() const;
  /// The text under a key of this object. Throws FieldError if it is missing or empty.
  [[nodiscard]] std::string required(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::int64_t otherwise = 0) const;
  /// The field as an integer, with a negative one taken as 0.
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::optional<Time> time() const;
  [[nodiscard]] std::vector<std::string> texts() const { return list(&Field::text); }

  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Field>> members() const;
  /// This object's members other than the `modelled` ones, to be written back with `restore`.
  [[nodiscard]] UnknownFields rest(std::initializer_list<std::string_view> modelled) const;

  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  [[nodiscard]] std::vector<T> list(Read read) const {
    std::vector<T> values;
    if (!value_) return values;
    expect(json::kind::array, "a list");
    values.reserve(value_->get_array().size());
    for (const json::value& item : value_->get_array()) values.push_back(std::invoke(read, Field(&item)));
    return values;
  }

  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  [[nodiscard]] Entries<T> map(Read read) const {
    Entries<T> values;
    if (!value_) return values;
    expect(json::kind::object, "an object");
    auto entries = values.extract_sequence();
    entries.reserve(value_->get_object().size());
    for (const auto& member : value_->get_object())
      entries.emplace_back(std::string_view(member.key()), std::invoke(read, Field(&member.value())));
    values.adopt_sequence(std::move(entries));
    return values;
  }

  /// Like `map`, but gives a std::map, for a caller that will add and remove entries.
  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  [[nodiscard]] Named<T> named(Read read) const {
    Entries<T> values = map(read);
    return {std::move_iterator(values.begin()), std::move_iterator(values.end())};
  }

  /// Returns the value that was parsed from this field, or throws the parse's error as a FieldError for this field.
  template <class T>
  [[nodiscard]] T unwrap(Result<T> parsed) const {
    if (!parsed) refuse(parsed.error().message);
    return *std::move(parsed);
  }

  [[noreturn]] void refuse(const std::string& problem) const { throw FieldError(value_, problem); }

 private:
  void expect(json::kind kind, std::string_view name) const {
    if (value_->kind() != kind) refuse_type(name);
  }

  [[noreturn]] void refuse_type(std::string_view expected) const;

  const json::value* value_;
};

/// Calls `read` on a document, and turns a FieldError into an Error that names the field.
template <class Read, class T = std::invoke_result_t<Read, const Field&>>
[[nodiscard]] Result<T> read_fields(const json::value& root, Read read) {
  try {
    if constexpr (std::is_void_v<T>) {
      read(Field(&root));
      return {};
    } else {
      return read(Field(&root));
    }
  } catch (const FieldError& error) {
    return std::unexpected(error.explain(error.path_in(root)));
  }
}

template <class Read, class T = std::invoke_result_t<Read, const Field&>>
[[nodiscard]] Result<T> read_json(std::string_view text, Read read) {
  const json::value root = DRAY_TRY(parse_json(text));
  return read_fields(root, read);
}

/// Adds a member unless it is null, false, or an empty string, array or object.
void set_if_any(json::object& object, std::string_view key, json::value value);
/// Adds the unknown members that `Field::rest` has kept.
void restore(json::object& object, const UnknownFields& rest);
/// The time as RFC 3339 text; null if there is no time.
[[nodiscard]] json::value to_json(std::optional<Time> time);

template <class Range, class Write>
[[nodiscard]] json::array array_of(const Range& range, Write write) {
  json::array array;
  for (const auto& element : range) array.emplace_back(std::invoke(write, element));
  return array;
}

template <class Map, class Write>
[[nodiscard]] json::object object_of(const Map& map, Write write) {
  json::object object;
  for (const auto& [key, element] : map) object[key] = std::invoke(write, element);
  return object;
}

/// The JSON merge patch that turns one value into another.
[[nodiscard]] json::value merge_patch(const json::value& from, const json::value& to);

}  // namespace dray::api
