#include "cel/program.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cel/checker.h"
#include "cel/evaluator.h"
#include "cel/library.h"

namespace dray::cel {

struct Program::Compiled {
  std::string source;
  Node root;
  std::size_t slots = 0;
};

namespace {

/// Kubernetes refuses these at once when they fail on constant arguments.
constexpr auto checked_early = std::to_array<std::string_view>(
    {"bool", "bytes", "double", "duration", "format", "int", "string", "timestamp", "uint", compile_regex});

bool is_literal(const Node& node) { return node.op == Op::Literal; }

/// Does once what would be the same in every evaluation, such as quantity("40Gi") or compiling a pattern.
void fold(Node& node, Evaluator& evaluator) {
  for (Node& child : node.children) fold(child, evaluator);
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
  }
}

struct Place {
  std::string name;
  /// The part of the line around it, and a caret below.
  std::string picture;
};

Place locate(std::string_view source, std::size_t offset) {
  constexpr std::size_t context = 70;
  const auto earlier_lines = split(source.substr(0, offset), '\n');
  std::string_view before = earlier_lines.back();
  Place place{.name = fmt::format("column {}", count_characters(before) + 1)};
  if (source.contains('\n')) place.name = fmt::format("line {}, {}", earlier_lines.size(), place.name);
  if (before.size() > context) before.remove_prefix(truncate(before, before.size() - context).size());
  const std::string shown = printable(before);
  const std::string after = printable(truncate(split(source.substr(offset), '\n').front(), context));
  place.picture = fmt::format("  {}{}\n  {}^", shown, after, std::string(count_characters(shown), ' '));
  return place;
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
    fold(compiled->root, evaluator);
    return Program(std::move(compiled));
  } catch (const SourceError& error) {
    const Place place = locate(source, error.offset);
    return refuse("{}: {}\n{}", place.name, printable(error.what()), place.picture);
  }
}

const Type& Program::type() const { return compiled_->root.type; }

Result<Value> Program::evaluate(std::vector<Value> variables) const {
  variables.resize(compiled_->slots);
  Evaluator evaluator(std::move(variables), cost_limit);
  Value result = evaluator.evaluate(compiled_->root);
  if (evaluator.exhausted()) return fail(Fault::Rejected, "the expression costs more than the limit of {}", cost_limit);
  if (!result.is(Kind::Error)) return result;
  const Failure& failure = result.failure();
  return fail(Fault::Rejected, "{}: {}", locate(compiled_->source, failure.offset.value_or(0)).name,
              printable(failure.message));
}

}  // namespace dray::cel
