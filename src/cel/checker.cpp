#include "cel/checker.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/inference.h"

namespace dray::cel {
namespace {

const Type boolean{Kind::Bool};

/// The node as a qualified name such as "a.b.c"; empty if it is any other expression.
std::string dotted_name(const Node& node) {
  if (node.op == Op::Name) return node.name;
  const std::string prefix = node.op == Op::Select && !node.optional ? dotted_name(node.children.front()) : "";
  return prefix.empty() ? "" : prefix + "." + node.name;
}

std::optional<TypeName> type_named(std::string_view name) {
  for (const Kind kind : {Kind::Null, Kind::Bool, Kind::Int, Kind::Uint, Kind::Double, Kind::String, Kind::Bytes,
                          Kind::Timestamp, Kind::Duration, Kind::Type, Kind::List, Kind::Map, Kind::Optional}) {
    if (name_of(kind) == name) return TypeName{name_of(kind)};
  }
  return std::nullopt;
}

class Checker {
 public:
  explicit Checker(std::span<const Declaration> variables)
      : scope_(variables.begin(), variables.end()), slots_(scope_.size()) {}

  std::size_t check(Node& root) && {
    visit(root);
    finish(root, false);
    return slots_;
  }

 private:
  const Type& visit(Node& node) {
    node.type = types_.resolve(type_of(node));
    return node.type;
  }

  void require(Node& node, const Type& expected) {
    if (types_.assignable(visit(node), expected)) return;
    throw SourceError(node.offset, fmt::format("expected {}, found {}", expected.text(), node.type.text()));
  }

  Type type_of(Node& node) {
    if (const auto type = type_named(dotted_name(node)); type && !find_by(scope_, type->name, &Declaration::name)) {
      node = {.offset = node.offset, .value = *type, .skippable = node.skippable};
    }
    switch (node.op) {
      case Op::Literal:
        return {node.value.kind()};
      case Op::Name:
        return name(node);
      case Op::Select:
      case Op::Has:
      case Op::Index:
        return access(node);
      case Op::Call:
      case Op::Method:
        return call(node);
      case Op::List:
        return list_of(common_type(node, 0, 1));
      case Op::Map: {
        Type key = common_type(node, 0, 2);
        return map_of(std::move(key), common_type(node, 1, 2));
      }
      case Op::And:
      case Op::Or:
        for (Node& operand : node.children) require(operand, boolean);
        return boolean;
      case Op::Conditional:
        require(node.children[0], boolean);
        require(node.children[2], visit(node.children[1]));
        return types_.wider(types_.resolve(node.children[2].type), types_.resolve(node.children[1].type));
      default:
        return macro(node);
    }
  }

  Type name(Node& node) {
    for (std::size_t slot = scope_.size(); slot > 0; --slot) {
      if (scope_[slot - 1].name != node.name) continue;
      node.slot = slot - 1;
      return scope_[node.slot].type;
    }
    throw SourceError(node.offset, fmt::format("unknown name '{}' (known: {}); text needs quotes", node.name,
                                               join(scope_, ", ", &Declaration::name)));
  }

  Type access(Node& node) {
    Type operand = visit(node.children.front());
    const bool chained = operand.kind == Kind::Optional;
    if (chained) operand = Type(operand.parts.front());
    Type result = node.op == Op::Index ? element(node, operand) : field(node, operand);
    if (node.op == Op::Has) return boolean;
    return chained || node.optional ? optional_of(std::move(result)) : result;
  }

  /// Whether the type is known only at run time. A type variable that is still unbound is bound to dyn here.
  bool is_dynamic(const Type& type) {
    return type.is_dynamic() || (type.kind == Kind::Variable && types_.assignable({}, type));
  }

  Type field(const Node& node, const Type& operand) {
    if (operand.kind == Kind::Map) return operand.parts.back();
    if (is_dynamic(operand)) return {};
    if (const std::string* found = find_by(operand.fields, node.name, std::identity{})) {
      return operand.parts[static_cast<std::size_t>(found - operand.fields.data())];
    }
    const std::string known = operand.fields.empty() ? "" : fmt::format(" (it has: {})", join(operand.fields, ", "));
    throw SourceError(node.offset, fmt::format("{} has no field '{}'{}", operand.text(), node.name, known));
  }

  Type element(Node& node, const Type& operand) {
    if (operand.kind == Kind::List || operand.kind == Kind::Map) {
      require(node.children.back(), operand.kind == Kind::List ? Type{Kind::Int} : operand.parts.front());
      return operand.parts.back();
    }
    if (!is_dynamic(operand)) throw SourceError(node.offset, operand.text() + " cannot be indexed");
    visit(node.children.back());
    return {};
  }

  Type call(Node& node) {
    const Library& library = Library::standard();
    if (node.op == Op::Method) {
      const std::string qualified = dotted_name(node.children.front()) + "." + node.name;
      if (!library.find(qualified, false).empty()) {
        node.op = Op::Call;
        node.name = qualified;
        node.children.erase(node.children.begin());
      }
    }
    if (contains(regex_functions, node.name) && node.children.size() > 1) {
      Node compiled{.op = Op::Call, .offset = node.children[1].offset, .name = std::string(compile_regex)};
      compiled.children.push_back(std::move(node.children[1]));
      node.children[1] = std::move(compiled);
    }
    std::vector<Type> arguments;
    arguments.reserve(node.children.size());
    for (Node& argument : node.children) arguments.push_back(visit(argument));

    const auto candidates = library.find(node.name, node.op == Op::Method);
    std::optional<Type> result;
    for (const Overload& overload : candidates) {
      const auto type = types_.call(overload, arguments);
      if (!type) continue;
      node.overloads.push_back(&overload);
      result = !result || result == type ? *type : Type{};
    }
    if (result) return *result;
    if (candidates.empty())
      throw SourceError(node.offset,
                        fmt::format("unknown {} '{}'", node.op == Op::Method ? "method" : "function", node.name));
    const bool compares_opaque = node.op == Op::Call && find_by(arguments, Kind::Opaque, &Type::kind);
    throw SourceError(
        node.offset,
        fmt::format(
            "'{}' does not take ({}){}", node.name, join(arguments, ", ", &Type::text),
            compares_opaque ? "; use compareTo, isGreaterThan or isLessThan, with quantity() or semver()" : ""));
  }

  /// An item's type in its list or map.
  static Type stored_type(const Node& item) {
    if (!item.skippable || item.type.is_dynamic()) return item.type;
    if (item.type.kind != Kind::Optional) throw SourceError(item.offset, "an entry marked with ? must be an optional");
    return item.type.parts.front();
  }

  Type common_type(Node& node, std::size_t first, std::size_t stride) {
    std::optional<Type> common;
    for (std::size_t i = first; i < node.children.size(); i += stride) {
      visit(node.children[i]);
      Type type = stored_type(node.children[i]);
      if (common) type = types_.assignable(*common, type) ? types_.wider(*common, type) : Type{};
      common = std::move(type);
    }
    return common ? *common : types_.fresh();
  }

  /// The types of a macro's variables.
  std::vector<Type> variables_of(Node& node) {
    Node& source = node.children.front();
    if (node.op == Op::Bind) return {visit(source)};
    if (node.op == Op::OptMap || node.op == Op::OptFlatMap) {
      Type inner = types_.fresh();
      require(source, optional_of(inner));
      return {std::move(inner)};
    }
    const Type& range = visit(source);
    if (range.kind == Kind::Map && node.op != Op::SortBy) return range.parts;
    if (range.kind == Kind::List)
      return node.variables.size() == 1 ? range.parts : std::vector{Type{Kind::Int}, range.parts.front()};
    if (range.kind != Kind::Any && is_dynamic(range)) return {Type{}, Type{}};
    throw SourceError(node.offset, fmt::format("'{}' needs a list or a map, not {}", node.name, range.text()));
  }

  Type macro(Node& node) {
    const std::vector<Type> variables = variables_of(node);
    node.slot = scope_.size();
    for (std::size_t i = 0; i < node.variables.size(); ++i) scope_.push_back({node.variables[i], variables[i]});
    slots_ = std::max(slots_, scope_.size());
    if (has_predicate(node.op)) require(node.children[1], boolean);
    Type result = macro_result(node, variables.front());
    scope_.resize(node.slot);
    return result;
  }

  Type macro_result(Node& node, const Type& first_variable) {
    Node& body = node.children.back();
    switch (node.op) {
      case Op::Bind:
        return visit(body);
      case Op::OptMap:
        return optional_of(visit(body));
      case Op::OptFlatMap:
        require(body, optional_of(types_.fresh()));
        return body.type;
      case Op::Filter:
        return list_of(first_variable);
      case Op::SortBy:
        visit(body);
        return list_of(first_variable);
      case Op::ToList:
        return list_of(visit(body));
      case Op::ToMap:
        return map_of(first_variable, visit(body));
      case Op::ToEntries:
        require(body, map_of(types_.fresh(), types_.fresh()));
        return body.type;
      default:
        return boolean;
    }
  }

  /// Resolves the types for good. Refuses a list or map literal of mixed types, as Kubernetes does except in format().
  void finish(Node& node, bool may_mix) {
    node.type = types_.resolve(node.type, true);
    for (Node& child : node.children) finish(child, may_mix || (node.op == Op::Method && node.name == "format"));
    if (may_mix || (node.op != Op::List && node.op != Op::Map)) return;
    const std::size_t stride = node.op == Op::Map ? 2 : 1;
    for (std::size_t i = stride; i < node.children.size(); ++i) {
      const Type first = stored_type(node.children[i % stride]);
      const Type type = stored_type(node.children[i]);
      if (type == first) continue;
      throw SourceError(node.children[i].offset,
                        fmt::format("expected {}, found {}: a literal cannot mix types", first.text(), type.text()));
    }
  }

  std::vector<Declaration> scope_;
  std::size_t slots_;
  Inference types_;
};

}  // namespace

std::size_t check(Node& root, std::span<const Declaration> variables) { return Checker(variables).check(root); }

}  // namespace dray::cel
