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
  Any,       ///< Like Dyn, except that macros do not accept it.
  Object,    ///< Has fixed fields; a map at run time.
  Variable,  ///< To be inferred.
};

/// A static type.
struct Type {
  Kind kind = Kind::Dyn;
  /// The name of an opaque type, an object type or a type variable.
  std::string name;
  /// The types inside: the element of a list or an optional, the key and the value of a map, or the fields of an
  /// object.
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

/// The name of a kind as CEL spells it: "int", "list", "null_type".
[[nodiscard]] std::string_view name_of(Kind kind);

}  // namespace dray::cel
