#include "cel/evaluator.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

constexpr std::size_t weight_per_unit = 10;
constexpr std::size_t cost_of_an_error = 10;
// The costs of compiling a regular expression. A failure costs most, since RE2 may have run up to its memory limit
// first.
constexpr std::size_t cost_of_compiling = 100;
constexpr std::size_t cost_per_compiled_unit = 30;
constexpr std::size_t cost_of_failing_to_compile = 500'000;

bool fits(const Type& type, const Value& value) {
  if (type.is_dynamic() || type.kind == Kind::Variable) return true;
  if (type.kind != value.kind()) return false;
  if (type.kind == Kind::Opaque) return type.name == value.type_name();
  return type.kind != Kind::List || value.list().empty() || fits(type.parts.front(), value.list().front());
}

std::size_t cost_of(const Overload& overload, Arguments arguments) {
  if (overload.cost == Cost::Constant || arguments.empty()) return 0;
  const std::size_t first = arguments.front().weight() / weight_per_unit;
  std::size_t others = 0;
  for (const Value& argument : arguments.subspan(1)) others += argument.weight() / weight_per_unit;
  if (overload.cost == Cost::Linear) return first + others;
  if (overload.cost == Cost::Compile) return cost_of_compiling * (first + 1);
  const std::size_t product = (first + 1) * (arguments.size() == 1 ? first : others + 1);
  return overload.cost == Cost::Square ? std::min(product, max_value_weight) * (first + 1) : product;
}

std::size_t cost_of_result(const Overload& overload, const Value& result) {
  if (overload.cost == Cost::Constant) return 0;
  if (overload.cost != Cost::Compile) return result.weight() / weight_per_unit;
  return result.is(Kind::Error) ? cost_of_failing_to_compile : cost_per_compiled_unit * result.weight();
}

/// The item of a list at an index; nothing if the index is out of range.
std::optional<Value> item_at(const std::vector<Value>& items, const Value& index) {
  std::optional<double> position;
  if (index.is(Kind::Int)) position = static_cast<double>(index.as<std::int64_t>());
  if (index.is(Kind::Uint)) position = static_cast<double>(index.as<std::uint64_t>());
  if (index.is(Kind::Double)) position = index.as<double>();
  if (!position || *position != std::trunc(*position)) return Failure{show(index) + " is not an index"};
  if (*position < 0 || *position >= static_cast<double>(items.size())) return std::nullopt;
  return items[static_cast<std::size_t>(*position)];
}

Value missing_key_error(const Value& container, const Value& key) {
  if (container.is(Kind::Map)) return Failure{container.map().lacks(key)};
  if (container.is(Kind::List))
    return Failure{fmt::format("index {} is out of range for {}", show(key), counted(container.list().size(), "item"))};
  return type_error(fmt::format("no such key: {} (this is {}, not a map)", show(key), container.type_name()));
}

/// Merges maps into one. A key that appears in more than one is an error.
Value merge(const std::vector<Value>& maps) {
  std::vector<std::pair<Value, Value>> entries;
  for (const Value& each : maps) {
    if (!each.is(Kind::Map)) return Failure{fmt::format("expected a map, found {}", each.type_name())};
    for (const Value& key : each.map().keys()) entries.emplace_back(key, each.map().find(key).value_or(Value()));
  }
  const std::size_t count = entries.size();
  Value merged = make_map(std::move(entries));
  if (merged.is(Kind::Map) && merged.map().size() != count) return Failure{"a key appears twice"};
  return merged;
}

Value zip(const std::vector<Value>& keys, const std::vector<Value>& values) {
  std::vector<std::pair<Value, Value>> entries;
  entries.reserve(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) entries.emplace_back(keys[i], values[i]);
  return make_map(std::move(entries));
}

/// Combines the operands of &&, ||, all() or exists(). An operand that decides the result wins over any error.
class LogicalResult {
 public:
  explicit LogicalResult(bool deciding) : deciding_(deciding), value_(!deciding) {}

  /// Adds an operand, and returns whether the result is still undecided.
  bool add(Value operand) {
    if (operand.is(deciding_) || (operand.is(Kind::Error) && !value_.is(Kind::Error))) value_ = std::move(operand);
    return !value_.is(deciding_);
  }
  [[nodiscard]] const Value& value() const { return value_; }

 private:
  bool deciding_;
  Value value_;
};

}  // namespace

bool Evaluator::charge(std::size_t cost) {
  if (!exhausted()) spent_ += cost;
  return !exhausted();
}

Value Evaluator::evaluate(const Node& node) {
  if (node.op == Op::Literal) return node.value;
  if (!charge(1)) return Failure{"", node.offset};
  Value result = dispatch(node);
  if (!result.is(Kind::Error) || result.failure().offset) return result;
  charge(cost_of_an_error);
  return Failure{.message = result.failure().message,
                 .offset = node.offset,
                 .is_inherent = result.failure().is_inherent || node.is_constant};
}

Value Evaluator::dispatch(const Node& node) {
  switch (node.op) {
    case Op::Name:
      return slots_[node.slot];
    case Op::Select:
    case Op::Has:
    case Op::Index:
      return access(node);
    case Op::Call:
    case Op::Method:
      return call(node);
    case Op::List:
    case Op::Map:
      return aggregate(node);
    case Op::And:
    case Op::Or:
      return logical(node);
    case Op::Conditional: {
      const Value condition = evaluate_bool(node.children[0]);
      return condition.is(Kind::Error) ? condition : evaluate(node.children[condition.is(true) ? 1 : 2]);
    }
    case Op::Bind:
    case Op::OptMap:
    case Op::OptFlatMap:
      return bind(node);
    default:
      break;
  }
  Value range = evaluate(node.children.front());
  if (range.is(Kind::Error)) return range;
  if (!range.is(Kind::List) && !range.is(Kind::Map))
    return type_error(fmt::format("'{}' needs a list or a map, not {}", node.name, range.type_name()));
  return is_quantifier(node.op) ? quantify(node, range) : collect(node, range);
}

Value Evaluator::evaluate_bool(const Node& node) {
  Value result = evaluate(node);
  if (result.is(Kind::Bool) || result.is(Kind::Error)) return result;
  return Failure{.message = fmt::format("expected bool, found {}", result.type_name()),
                 .offset = node.offset,
                 .is_inherent = true};
}

Value Evaluator::access(const Node& node) {
  Value operand = evaluate(node.children.front());
  if (operand.is(Kind::Error)) return operand;
  const bool optional = node.optional || operand.is(Kind::Optional);
  if (operand.is(Kind::Optional)) operand = operand.inner() ? *operand.inner() : Value();
  // A field's name outlives the evaluation, so the key can borrow it.
  Value key = node.op == Op::Index ? evaluate(node.children.back()) : Value(Text(Text(), &node.name));
  if (key.is(Kind::Error) || !charge(key.weight() / (10 * weight_per_unit))) return key;

  std::optional<Value> found;
  if (operand.is(Kind::Map)) found = operand.map().find(key);
  if (operand.is(Kind::List)) found = item_at(operand.list(), key);
  if (found && found->is(Kind::Error)) return *found;
  if (node.op == Op::Has) return found.has_value();
  if (optional) return found ? some(*std::move(found)) : Optional{};
  return found ? *std::move(found) : missing_key_error(operand, key);
}

Value Evaluator::call(const Node& node) {
  constexpr std::size_t most_arguments = 4;
  std::array<Value, most_arguments> storage;
  const std::span arguments(storage.data(), node.children.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = evaluate(node.children[i]);
    if (arguments[i].is(Kind::Error)) return arguments[i];
    // or() and orValue() do not evaluate their argument unless they need it.
    const bool has_value = i == 0 && arguments[0].is(Kind::Optional) && arguments[0].inner();
    if (has_value && node.name == "or") return arguments[0];
    if (has_value && node.name == "orValue") return *arguments[0].inner();
  }
  for (const Overload* overload : node.overloads) {
    if (!std::ranges::equal(overload->parameters, arguments, fits)) continue;
    if (!charge(cost_of(*overload, arguments))) return Failure{};
    Value result = overload->body(arguments);
    charge(cost_of_result(*overload, result));
    return result;
  }
  return type_error(fmt::format("'{}' does not take ({})", node.name, join(arguments, ", ", &Value::type_name)));
}

Value Evaluator::aggregate(const Node& node) {
  charge(node.children.size());
  std::vector<Value> keys;
  std::vector<Value> values;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    Value value = evaluate(node.children[i]);
    if (value.is(Kind::Error)) return value;
    if (node.op == Op::Map && i % 2 == 0) {
      charge(value.weight() / weight_per_unit);
      keys.push_back(std::move(value));
    } else if (!node.children[i].skippable) {
      values.push_back(std::move(value));
    } else if (!value.is(Kind::Optional)) {
      return Failure{"an entry marked with ? must be an optional"};
    } else if (value.inner()) {
      values.push_back(*value.inner());
    } else if (node.op == Op::Map) {
      keys.pop_back();
    }
  }
  return node.op == Op::Map ? zip(keys, values) : Value(std::move(values));
}

Value Evaluator::logical(const Node& node) {
  LogicalResult combined(node.op == Op::Or);
  for (const Node& operand : node.children) {
    if (!charge(1) || !combined.add(evaluate_bool(operand))) break;
  }
  return combined.value();
}

Value Evaluator::bind(const Node& node) {
  Value value = evaluate(node.children.front());
  if (node.op != Op::Bind) {
    if (value.is(Kind::Error) || (value.is(Kind::Optional) && !value.inner())) return value;
    if (!value.is(Kind::Optional))
      return type_error(fmt::format("'{}' needs an optional, not {}", node.name, value.type_name()));
    value = Value(*value.inner());
  }
  slots_[node.slot] = std::move(value);
  Value result = evaluate(node.children.back());
  return node.op == Op::OptMap && !result.is(Kind::Error) ? some(std::move(result)) : result;
}

template <class Step>
void Evaluator::iterate(const Node& node, const Value& range, Step step) {
  const bool is_map = range.is(Kind::Map);
  const std::vector<Value> keys = is_map ? range.map().keys() : std::vector<Value>{};
  charge(keys.size());
  std::int64_t index = 0;
  for (const Value& element : is_map ? keys : range.list()) {
    slots_[node.slot] = element;
    if (node.variables.size() == 2) {
      slots_[node.slot + 1] = is_map ? range.map().find(element).value_or(Value()) : element;
      if (!is_map) slots_[node.slot] = index++;
    }
    if (!charge(1) || !step()) return;
  }
}

Value Evaluator::quantify(const Node& node, const Value& range) {
  LogicalResult combined(node.op == Op::Exists);
  std::size_t matches = 0;
  iterate(node, range, [&] {
    Value outcome = evaluate_bool(node.children.back());
    if (node.op != Op::ExistsOne) return combined.add(std::move(outcome));
    if (outcome.is(true)) ++matches;
    if (outcome.is(Kind::Error)) combined.add(std::move(outcome));
    return true;
  });
  return node.op == Op::ExistsOne && !combined.value().is(Kind::Error) ? matches == 1 : combined.value();
}

Value Evaluator::collect(const Node& node, const Value& range) {
  std::vector<Value> sources;
  std::vector<Value> results;
  Value latest;
  iterate(node, range, [&] {
    latest = evaluate_bool(node.children[1]);
    if (!latest.is(true)) return latest.is(false);
    sources.push_back(slots_[node.slot]);
    if (node.op != Op::Filter) latest = results.emplace_back(evaluate(node.children.back()));
    // These macros go on to compare or copy what they collect, so they pay for its size.
    if (node.op == Op::ToMap) charge(sources.back().weight() / weight_per_unit);
    if (node.op == Op::ToEntries || node.op == Op::SortBy) charge(latest.weight() / weight_per_unit);
    return !latest.is(Kind::Error);
  });
  if (latest.is(Kind::Error) || exhausted()) return latest;
  if (node.op == Op::ToMap) return zip(sources, results);
  if (node.op == Op::ToEntries) return merge(results);
  if (node.op == Op::SortBy) return sort_by_keys(sources, results);
  return node.op == Op::Filter ? std::move(sources) : std::move(results);
}

}  // namespace dray::cel
