#include "cel/macros.h"

#include <array>

namespace dray::cel {
namespace {

struct Macro {
  std::string_view name;
  std::size_t variables;
  /// How many expressions follow the variables.
  std::size_t bodies;
  Op op;
};

constexpr auto macros = std::to_array<Macro>({
    {"all", 1, 1, Op::All},
    {"all", 2, 1, Op::All},
    {"exists", 1, 1, Op::Exists},
    {"exists", 2, 1, Op::Exists},
    {"exists_one", 1, 1, Op::ExistsOne},
    {"exists_one", 2, 1, Op::ExistsOne},
    {"existsOne", 1, 1, Op::ExistsOne},
    {"existsOne", 2, 1, Op::ExistsOne},
    {"filter", 1, 1, Op::Filter},
    {"map", 1, 1, Op::ToList},
    {"map", 1, 2, Op::ToList},
    {"transformList", 2, 1, Op::ToList},
    {"transformList", 2, 2, Op::ToList},
    {"transformMap", 2, 1, Op::ToMap},
    {"transformMap", 2, 2, Op::ToMap},
    {"transformMapEntry", 2, 1, Op::ToEntries},
    {"transformMapEntry", 2, 2, Op::ToEntries},
    {"sortBy", 1, 1, Op::SortBy},
    {"optMap", 1, 1, Op::OptMap},
    {"optFlatMap", 1, 1, Op::OptFlatMap},
});

/// Moves the arguments after the target into the node's variables.
void take_variables(Node& call, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const Node& argument = call.children[1];
    if (argument.op != Op::Name) throw SourceError(argument.offset, "expected the name of a variable");
    if (i > 0 && argument.name == call.variables.front())
      throw SourceError(argument.offset, "the two variables need different names");
    call.variables.push_back(argument.name);
    call.children.erase(call.children.begin() + 1);
  }
}

}  // namespace

Node expand_macro(Node call) {
  auto& children = call.children;
  if (call.op == Op::Call) {
    if (call.name != "has" || children.size() != 1) return call;
    Node& field = children.front();
    if (field.op != Op::Select || field.optional)
      throw SourceError(field.offset, "has() takes a field, as in has(a.b); for a key, use \"b\" in a");
    field.op = Op::Has;
    return std::move(field);
  }
  if (call.name == "bind" && children.size() == 4 && children.front().op == Op::Name &&
      children.front().name == "cel") {
    call.op = Op::Bind;
    take_variables(call, 1);
    children.erase(children.begin());
    return call;
  }
  for (const Macro& macro : macros) {
    if (macro.name != call.name || children.size() != 1 + macro.variables + macro.bodies) continue;
    call.op = macro.op;
    take_variables(call, macro.variables);
    if (has_transform(macro.op) && macro.bodies == 1) children.insert(children.begin() + 1, Node{.value = true});
    break;
  }
  return call;
}

}  // namespace dray::cel
