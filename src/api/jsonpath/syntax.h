#pragma once

// kubectl's dialect of JSONPath, once it has been parsed.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/encoding/json.h"

namespace dray::api::jsonpath {

struct Step;
/// Each step is applied to all that the step before it has found. An empty path finds the value that it starts from.
using Path = std::vector<Step>;

/// .name
struct Member {
  std::string name;
};

/// .*
struct Children {};

/// .. finds a value, and every object and list inside it.
struct Descent {};

/// [2], or [-1] for the last element.
struct Index {
  std::int64_t position = 0;
};

/// [1:5:2], and [*] for the whole list.
struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;
  std::int64_t stride = 1;
};

/// [0,2] or ['name','id']
struct Union {
  std::vector<Path> paths;
};

enum class Relation : std::uint8_t { Equal, NotEqual, LessOrEqual, GreaterOrEqual, Less, Greater };

/// A path from the element that is being tested, or a constant.
using Operand = std::variant<Path, json::value>;

/// [?(@.state=="Free")] keeps the elements for which the comparison holds.
struct Comparison {
  Operand left;
  Relation relation = Relation::Equal;
  Operand right;
};

/// [?(@.parentID)] keeps the elements in which the path finds something.
struct Existence {
  Path path;
};

struct Step {
  std::variant<Member, Children, Descent, Index, Slice, Union, Comparison, Existence> operation;
};

struct Part;
/// What follows -o jsonpath=.
using Template = std::vector<Part>;

/// {range PATH}BODY{end}
struct Range {
  Path path;
  Template body;
};

struct Part {
  /// A string is the template's own text, which is printed as it is.
  std::variant<std::string, Path, Range> content;
};

/// HEADER:PATH, of -o custom-columns=.
struct Column {
  std::string header;
  Path path;
};

}  // namespace dray::api::jsonpath
