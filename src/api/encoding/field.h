#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "api/encoding/document.h"

namespace dray::api {

class Field;

/// Thrown by Field; `read_fields` turns it into an Error.
class FieldError : public std::runtime_error {
 public:
  FieldError(const JsonNode* at, const std::string& problem) : std::runtime_error(problem), at_(at) {}
  /// The path from `root` to the faulty field, such as "spec.devices[2]".
  [[nodiscard]] std::string path_in(const Field& root) const;

  /// An Error whose message is the path, followed by the problem.
  [[nodiscard]] Error explain(std::string_view path) const;

 private:
  const JsonNode* at_;
};

/// A place in a Document, which must outlive it. Absent and null read as empty; a value of the wrong type throws
/// FieldError.
class Field {
 public:
  Field() = default;
  explicit Field(const JsonNode& node) : node_(node.kind == json::kind::null ? nullptr : &node) {}
  explicit Field(const Document& document) : Field(document.root()) {}
  explicit Field(Document&& document) = delete;

  explicit operator bool() const { return node_ != nullptr; }
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] bool is_object() const { return node_ && node_->kind == json::kind::object; }
  [[nodiscard]] bool is_list() const { return node_ && node_->kind == json::kind::array; }
  /// Whether this object has the key, even if its value is null.
  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] const JsonNode* node() const { return node_; }
  /// A copy that can be changed or written.
  [[nodiscard]] json::value to_value() const;

  [[nodiscard]] std::string_view view() const;
  [[nodiscard]] std::string text() const { return std::string(view()); }
  [[nodiscard]] SharedString shared() const { return view(); }
  /// Like `text`, but also accepts a number or a boolean, which an unquoted YAML scalar may turn out to be.
  [[nodiscard]] std::string loose_text() const;
  [[nodiscard]] SharedString loose_shared() const;
  /// The text under a key of this object. Throws FieldError if it is missing or empty.
  [[nodiscard]] std::string required(std::string_view key) const { return std::string(required_view(key)); }
  [[nodiscard]] std::string_view required_view(std::string_view key) const;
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
    if (!node_) return values;
    expect(json::kind::array, "a list");
    values.reserve(count_children());
    for (const JsonNode* item = node_->first_child(); item != node_->next(); item = item->next())
      values.push_back(std::invoke(read, Field(*item)));
    return values;
  }

  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  [[nodiscard]] Entries<T> map(Read read) const {
    Entries<T> values;
    if (!node_) return values;
    expect(json::kind::object, "an object");
    values.reserve(count_children());
    // Servers sort the keys, so each belongs at the end.
    for (const JsonNode* member = node_->first_child(); member != node_->next(); member = member->next())
      values.insert_or_assign(values.end(), member->key, std::invoke(read, Field(*member)));
    return values;
  }

  /// Like `map`, but gives a std::map, for a caller that will add and remove entries.
  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  [[nodiscard]] Named<T> named(Read read) const {
    Named<T> values;
    for (auto& [key, value] : map(read)) values.emplace(key.str(), std::move(value));
    return values;
  }

  /// Returns the value that was parsed from this field, or throws the parse's error as a FieldError for this field.
  template <class T>
  [[nodiscard]] T unwrap(Result<T> parsed) const {
    if (!parsed) refuse(parsed.error().message);
    return *std::move(parsed);
  }

  [[noreturn]] void refuse(const std::string& problem) const { throw FieldError(node_, problem); }

 private:
  void expect(json::kind kind, std::string_view name) const {
    if (node_->kind != kind) refuse_type(name);
  }

  [[noreturn]] void refuse_type(std::string_view expected) const;
  [[nodiscard]] std::size_t count_children() const;

  const JsonNode* node_ = nullptr;
};

/// Calls `read` on a document, and turns a FieldError into an Error that names the field.
template <class Read, class T = std::invoke_result_t<Read, const Field&>>
[[nodiscard]] Result<T> read_fields(const Field& root, Read read) {
  try {
    if constexpr (std::is_void_v<T>) {
      read(root);
      return {};
    } else {
      return read(root);
    }
  } catch (const FieldError& error) {
    return std::unexpected(error.explain(error.path_in(root)));
  }
}

template <class Read, class T = std::invoke_result_t<Read, const Field&>>
[[nodiscard]] Result<T> read_fields(const json::value& root, Read read) {
  const Document document(root);
  return read_fields(Field(document), read);
}

template <class Read, class T = std::invoke_result_t<Read, const Field&>>
[[nodiscard]] Result<T> read_json(std::string_view text, Read read) {
  const Document document = DRAY_TRY(Document::parse(text));
  return read_fields(Field(document), read);
}

}  // namespace dray::api
