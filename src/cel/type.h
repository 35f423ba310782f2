#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dray::cel {

enum class Kind : std::uint8_t {
  Null,
  Bool,
  Int,
  Uint,
  Double,
  String,
  Bytes,
  Timestamp,
  Duration,
  Type,
  List,
  Map,
  Optional,
  Opaque,
  Error,
  // No value has one of these:
  Dyn,       ///< Known only at run time.
  Any,       ///< The same, except that macros do not take it.
  Object,    ///< Has fixed fields; a map at run time.
  Variable,  ///< To be inferred.
};

/// A static type.
struct Type {
  Kind kind = Kind::Dyn;
  /// Of an opaque or object type, or a variable.
  std::string name;
  /// The element; the key and the value; or an object's fields.
  std::vector<Type> parts;
  /// The names of an object's fields.
  std::vector<std::string> fields;

  [[nodiscard]] bool is_dynamic() const { return kind == Kind::Dyn || kind == Kind::Any; }
  [[nodiscard]] std::string text() const;
  bool operator==(const Type&) const = default;
};

[[nodiscard]] inline Type list_of(Type element) { return {.kind = Kind::List, .parts = {std::move(element)}}; }
[[nodiscard]] inline Type optional_of(Type element) { return {.kind = Kind::Optional, .parts = {std::move(element)}}; }
[[nodiscard]] inline Type map_of(Type key, Type value) {
  return {.kind = Kind::Map, .parts = {std::move(key), std::move(value)}};
}
[[nodiscard]] inline Type variable(std::string name) { return {.kind = Kind::Variable, .name = std::move(name)}; }

/// As CEL spells it: "int", "list", "null_type".
[[nodiscard]] std::string_view name_of(Kind kind);

}  // namespace dray::cel
