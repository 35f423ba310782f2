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

/// One JSON value. Errors name the line.
[[nodiscard]] Result<json::value> parse_json(std::string_view text);
/// Any number of values, one after the other.
[[nodiscard]] Result<std::vector<json::value>> parse_json_sequence(std::string_view text);

/// The line, from 1, of the byte at an offset.
[[nodiscard]] std::size_t line_at(std::string_view text, std::size_t offset);

/// Why the parser stopped at an offset.
[[nodiscard]] std::unexpected<Error> syntax_error(std::string_view text, std::size_t offset, json::error_code error);

[[nodiscard]] std::string to_compact_json(const json::value& value);
/// Indented, with a final newline, and with whatever could control a terminal escaped.
[[nodiscard]] std::string to_pretty_json(const json::value& value);

/// Thrown by Field; `read_fields` turns it into an Error.
class FieldError : public std::runtime_error {
 public:
  FieldError(const json::value* at, const std::string& problem) : std::runtime_error(problem), at_(at) {}
  /// Such as "spec.devices[2]".
  [[nodiscard]] std::string path_in(const json::value& root) const;

  /// The problem, preceded by a path.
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
  /// Also takes a number or a boolean, as an unquoted YAML scalar may turn out to be.
  [[nodiscard]] std::string loose_text() const;
  /// The text under a key of this object, which must not be empty.
  [[nodiscard]] std::string required(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::int64_t otherwise = 0) const;
  /// An integer, or 0 if that is negative.
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::optional<Time> time() const;
  [[nodiscard]] std::vector<std::string> texts() const { return list(&Field::text); }

  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Field>> members() const;
  /// The members other than these.
  [[nodiscard]] Unmodelled rest(std::initializer_list<std::string_view> modelled) const;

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

  /// As `map`, for entries that will come and go.
  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  [[nodiscard]] Named<T> named(Read read) const {
    Entries<T> values = map(read);
    return {std::move_iterator(values.begin()), std::move_iterator(values.end())};
  }

  /// The value of a parse of this field, or its error blamed on this field.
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

/// Runs a reader over a document. No FieldError gets past this.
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
/// Adds the members that a reader kept aside.
void restore(json::object& object, const Unmodelled& rest);
/// Null if absent.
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
