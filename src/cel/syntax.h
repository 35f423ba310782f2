#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "cel/value.h"

namespace dray::cel {

struct Overload;

/// What a node does, and in brackets its children.
enum class Op : std::uint8_t {
  Literal,
  Name,
  Select,       ///< [operand], and `name`
  Has,          ///< [operand], and `name`
  Index,        ///< [operand, index]
  Call,         ///< [arguments...]; operators are calls too
  Method,       ///< [target, arguments...]
  List,         ///< [items...]
  Map,          ///< [key, value, ...]
  And,          ///< [operands...]
  Or,           ///< [operands...]
  Conditional,  ///< [condition, then, else]
  // Macros. Each binds the node's `variables` in all of its children but the first:
  Bind,        ///< [value, body]
  OptMap,      ///< [optional, body]
  OptFlatMap,  ///< [optional, body]
  All,         ///< [range, predicate], as the next three
  Exists,
  ExistsOne,
  Filter,
  ToList,  ///< [range, predicate, transform], as the next three; the predicate may be the literal true
  ToMap,
  ToEntries,
  SortBy,
};

/// Whether the macro is all(), exists() or existsOne().
[[nodiscard]] constexpr bool is_quantifier(Op op) { return op == Op::All || op == Op::Exists || op == Op::ExistsOne; }

/// Whether the macro's last child computes a value from each element.
[[nodiscard]] constexpr bool has_transform(Op op) {
  return op == Op::ToList || op == Op::ToMap || op == Op::ToEntries || op == Op::SortBy;
}

/// Whether the macro goes through a list or a map, with a predicate as its second child.
[[nodiscard]] constexpr bool has_predicate(Op op) { return is_quantifier(op) || op == Op::Filter || has_transform(op); }

struct Node {
  Op op = Op::Literal;
  /// Where the node is, in bytes from the start of the expression.
  std::size_t offset = 0;
  std::string name;
  Value value;
  std::vector<Node> children;
  std::vector<std::string> variables;
  /// A selection or an index with "?".
  bool optional = false;
  /// An item or an entry's value marked with "?": it is left out if it is none.
  bool skippable = false;
  std::size_t depth = 1;

  // The type checker sets the following:
  Type type;
  std::vector<const Overload*> overloads;
  /// Where the evaluator keeps a Name's value, or the first of a macro's variables.
  std::size_t slot = 0;
  /// Nothing in this node or below it depends on the program's variables.
  bool is_constant = false;
};

/// Thrown while compiling; Program::compile turns it into an Error.
class SourceError : public std::runtime_error {
 public:
  SourceError(std::size_t at, const std::string& problem) : std::runtime_error(problem), offset(at) {}
  std::size_t offset;
};

inline constexpr std::size_t deepest_expression = 250;

[[nodiscard]] Node parse(std::string_view source);

}  // namespace dray::cel
