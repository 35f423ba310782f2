#include "cel/program.h"

#include <algorithm>
#include <optional>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cel/checker.h"
#include "cel/evaluator.h"
#include "cel/library/library.h"

namespace dray::cel {

struct Program::Compiled {
  std::string source;
  Node root;
  std::size_t slots = 0;
  /// The first call on constants that fails.
  std::optional<Failure> failing_constant;
};

namespace {

/// If one of these functions fails on constant arguments, Kubernetes refuses the expression when it compiles it.
constexpr auto checked_early = std::to_array<std::string_view>(
    {"bool", "bytes", "double", "duration", "format", "int", "string", "timestamp", "uint", compile_regex});

bool is_literal(const Node& node) { return node.op == Op::Literal; }

/// Constant folding: evaluates now what is the same in every evaluation, such as quantity("40Gi") or a compiled
/// pattern.
void fold_constants(Node& node, Evaluator& evaluator, std::optional<Failure>& first_failure) {
  for (Node& child : node.children) fold_constants(child, evaluator, first_failure);
  const bool is_call = node.op == Op::Call || node.op == Op::Method;
  if (node.op == Op::Index && node.children[1].value.is(Kind::Bytes))
    throw SourceError(node.offset, "bytes cannot be an index");
  if ((!is_call && node.op != Op::List && node.op != Op::Map) || !std::ranges::all_of(node.children, is_literal))
    return;

  Value value = evaluator.evaluate(node);
  if (evaluator.exhausted()) return;
  if (!value.is(Kind::Error)) {
    node = {.offset = node.offset, .value = std::move(value), .skippable = node.skippable, .type = node.type};
  } else if (contains(checked_early, node.name)) {
    throw SourceError(node.offset, value.failure().message);
  } else if (!first_failure) {
    first_failure = value.failure();
  }
}

/// Sets `is_constant` in every node. `constant_slots` says which of the variables in scope are bound to constants.
void mark_constants(Node& node, std::vector<bool>& constant_slots) {
  node.is_constant = node.op != Op::Name || constant_slots[node.slot];
  for (Node& child : node.children) {
    mark_constants(child, constant_slots);
    node.is_constant = node.is_constant && child.is_constant;
    if (&child != &node.children.front()) continue;
    for (std::size_t i = 0; i < node.variables.size(); ++i) constant_slots[node.slot + i] = child.is_constant;
  }
}

struct SourceLocation {
  std::string name;
  /// The part of the source line around the place, with a caret below it.
  std::string excerpt;
};

SourceLocation locate(std::string_view source, std::size_t offset) {
  constexpr std::size_t context = 70;
  const auto earlier_lines = split(source.substr(0, offset), '\n');
  std::string_view before = earlier_lines.back();
  SourceLocation place{.name = fmt::format("column {}", count_characters(before) + 1)};
  if (source.contains('\n')) place.name = fmt::format("line {}, {}", earlier_lines.size(), place.name);
  if (before.size() > context) before.remove_prefix(truncate(before, before.size() - context).size());
  const std::string shown = printable(before);
  const std::string after = printable(truncate(split(source.substr(offset), '\n').front(), context));
  place.excerpt = fmt::format("  {}{}\n  {}^", shown, after, std::string(count_characters(shown), ' '));
  return place;
}

std::unexpected<Error> error_for(std::string_view source, const Failure& failure) {
  return fail(Fault::Rejected, "{}: {}", locate(source, failure.offset.value_or(0)).name, printable(failure.message));
}

}  // namespace

Result<Program> Program::compile(std::string_view source, std::span<const Declaration> variables) {
  if (source.size() > longest_expression)
    return refuse("the expression has {} bytes; the limit is {}", source.size(), longest_expression);
  if (!is_utf8(source)) return refuse("the expression is not valid UTF-8");
  try {
    auto compiled = std::make_shared<Compiled>(Compiled{.source = std::string(source), .root = parse(source)});
    compiled->slots = check(compiled->root, variables);
    Evaluator evaluator({}, cost_limit);
    fold_constants(compiled->root, evaluator, compiled->failing_constant);
    std::vector<bool> constant_slots(compiled->slots);
    mark_constants(compiled->root, constant_slots);
    return Program(std::move(compiled));
  } catch (const SourceError& error) {
    const SourceLocation place = locate(source, error.offset);
    return refuse("{}: {}\n{}", place.name, printable(error.what()), place.excerpt);
  }
}

const Type& Program::type() const { return compiled_->root.type; }

Result<> Program::check_constants() const {
  const std::optional<Failure>& failure = compiled_->failing_constant;
  if (failure) return error_for(compiled_->source, *failure);
  return {};
}

Evaluation Program::evaluate(std::vector<Value> variables) const {
  variables.resize(compiled_->slots);
  Evaluator evaluator(std::move(variables), cost_limit);
  Value result = evaluator.evaluate(compiled_->root);
  if (evaluator.exhausted()) {
    return {.value = fail(Fault::Rejected, "the expression costs more than the limit of {}", cost_limit),
            .cost = cost_limit,
            .is_inherent_error = true};
  }
  if (!result.is(Kind::Error)) return {.value = std::move(result), .cost = evaluator.spent()};
  return {.value = error_for(compiled_->source, result.failure()),
          .cost = evaluator.spent(),
          .is_inherent_error = result.failure().is_inherent};
}

}  // namespace dray::cel
