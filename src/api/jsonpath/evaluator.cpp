#include "api/jsonpath/evaluator.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "api/jsonpath/value_text.h"
#include "base/text.h"

namespace dray::api::jsonpath {
namespace {

/// They point into the document, or at a constant of the template.
using Values = std::vector<const json::value*>;

Result<Values> follow(const Path& path, Values values);

std::string_view type_of(const json::value& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  if (value.is_string()) return "a text";
  if (value.is_bool()) return "a boolean";
  return value.is_null() ? "null" : "a number";
}

Values children_of(const json::value& value) {
  Values children;
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) children.push_back(&member.value());
  } else if (const json::array* array = value.if_array()) {
    for (const json::value& element : *array) children.push_back(&element);
  }
  return children;
}

Result<Values> elements_of(const json::value& value) {
  if (!value.is_array()) return fail(Fault::Rejected, "[...] needs a list, but is applied to {}", type_of(value));
  return children_of(value);
}

std::unexpected<Error> out_of_range(std::int64_t index, std::size_t size) {
  return fail(Fault::NotFound, "index {} is outside a list of {}", index, counted(size, "element"));
}

Result<std::partial_ordering> order_of(const json::value& left, const json::value& right) {
  if (left.is_int64() && right.is_int64()) return left.get_int64() <=> right.get_int64();
  if (left.is_number() && right.is_number()) return left.to_number<double>() <=> right.to_number<double>();
  if (left.is_bool() && right.is_bool()) return left.get_bool() <=> right.get_bool();
  if (left.is_string() && right.is_string())
    return std::string_view(left.get_string()) <=> std::string_view(right.get_string());
  return fail(Fault::Rejected, "a filter cannot compare {} with {}", type_of(left), type_of(right));
}

bool satisfies(std::partial_ordering order, Relation relation) {
  switch (relation) {
    case Relation::Equal:
      return std::is_eq(order);
    case Relation::NotEqual:
      return std::is_neq(order);
    case Relation::LessOrEqual:
      return std::is_lteq(order);
    case Relation::GreaterOrEqual:
      return std::is_gteq(order);
    case Relation::Less:
      return std::is_lt(order);
    case Relation::Greater:
      return std::is_gt(order);
  }
  std::unreachable();
}

/// Null if the operand is a path that finds nothing.
Result<const json::value*> value_of(const Operand& operand, const json::value& element) {
  if (const auto* constant = std::get_if<json::value>(&operand)) return constant;
  const Values found = DRAY_TRY(follow(std::get<Path>(operand), {&element}));
  if (found.size() > 1)
    return fail(Fault::Rejected, "a filter compares one value, but its path finds {}", found.size());
  return found.empty() ? nullptr : found.front();
}

Result<bool> passes(const Comparison& comparison, const json::value& element) {
  const json::value* left = DRAY_TRY(value_of(comparison.left, element));
  const json::value* right = left ? DRAY_TRY(value_of(comparison.right, element)) : nullptr;
  if (!left || !right) return false;
  return satisfies(DRAY_TRY(order_of(*left, *right)), comparison.relation);
}

Result<bool> passes(const Existence& existence, const json::value& element) {
  const Result<Values> found = follow(existence.path, {&element});
  if (failed_with(found, Fault::NotFound)) return false;  // As for [?(@.users[0])] on a device without users.
  return !DRAY_TRY(found).empty();
}

// What each kind of step finds in one value.

Result<Values> find(const Member& member, const json::value& value) {
  const json::value* found = value.is_object() ? value.get_object().if_contains(member.name) : nullptr;
  return found ? Values{found} : Values{};
}

Result<Values> find(const Children&, const json::value& value) { return children_of(value); }

Result<Values> find(const Descent& descent, const json::value& value) {
  const Values children = children_of(value);
  if (children.empty()) return Values{};
  Values found{&value};
  for (const json::value* child : children)
    std::ranges::copy(DRAY_TRY(find(descent, *child)), std::back_inserter(found));
  return found;
}

Result<Values> find(const Index& index, const json::value& value) {
  if (value.is_null()) return Values{};
  const Values elements = DRAY_TRY(elements_of(value));
  const std::int64_t position = index.position + (index.position < 0 ? std::ssize(elements) : 0);
  if (position < 0 || position >= std::ssize(elements)) return out_of_range(index.position, elements.size());
  return Values{elements[static_cast<std::size_t>(position)]};
}

Result<Values> find(const Slice& slice, const json::value& value) {
  if (value.is_null()) return Values{};
  const Values elements = DRAY_TRY(elements_of(value));
  const std::int64_t size = std::ssize(elements);
  const auto from_front = [size](std::int64_t index) { return index < 0 ? index + size : index; };
  const std::int64_t start = from_front(slice.start.value_or(0));
  const std::int64_t end = from_front(slice.end.value_or(size));
  if (start == end) return Values{};
  if (start < 0 || start >= size) return out_of_range(slice.start.value_or(0), elements.size());
  if (end < 0 || end > size) return out_of_range(slice.end.value_or(size), elements.size());
  if (start > end) return fail(Fault::Rejected, "a slice starts at {}, which is after its end at {}", start, end);
  Values found;
  for (std::int64_t at = start; at < end; at += std::min(slice.stride, size))
    found.push_back(elements[static_cast<std::size_t>(at)]);
  return found;
}

template <class Filter>
  requires std::same_as<Filter, Comparison> || std::same_as<Filter, Existence>
Result<Values> find(const Filter& filter, const json::value& value) {
  Values kept;
  for (const json::value* element : DRAY_TRY(elements_of(value))) {
    const bool is_kept = DRAY_TRY(passes(filter, *element));
    if (is_kept) kept.push_back(element);
  }
  return kept;
}

template <class Operation>
Result<Values> find_in_each(const Operation& operation, const Values& values) {
  Values found;
  for (const json::value* value : values)
    std::ranges::copy(DRAY_TRY(find(operation, *value)), std::back_inserter(found));
  return found;
}

/// As in kubectl, all that the first path finds comes before all that the second does.
Result<Values> find_in_each(const Union& all, const Values& values) {
  Values found;
  for (const Path& path : all.paths) std::ranges::copy(DRAY_TRY(follow(path, values)), std::back_inserter(found));
  return found;
}

Result<Values> follow(const Path& path, Values values) {
  const auto apply = [&values](const auto& operation) { return find_in_each(operation, values); };
  for (const Step& step : path) values = DRAY_TRY(std::visit(apply, step.operation));
  return values;
}

Result<> append_part(std::string& out, const Part& part, const json::value& current) {
  if (const auto* text = std::get_if<std::string>(&part.content)) {
    out += *text;
  } else if (const auto* path = std::get_if<Path>(&part.content)) {
    const Values found = DRAY_TRY(follow(*path, {&current}));
    out += join(found, " ", [](const json::value* value) { return template_text(*value); });
  } else {
    const auto& range = std::get<Range>(part.content);
    for (const json::value* each : DRAY_TRY(follow(range.path, {&current}))) out += DRAY_TRY(render(range.body, *each));
  }
  return {};
}

}  // namespace

Result<std::string> render(const Template& parts, const json::value& document) {
  std::string out;
  for (const Part& part : parts) DRAY_TRY(append_part(out, part, document));
  return out;
}

Result<std::string> render(const Column& column, const json::value& item) {
  const Values found = DRAY_TRY(within("column " + column.header, follow(column.path, {&item})));
  if (found.empty()) return "<none>";
  return join(found, ",", [](const json::value* value) { return column_text(*value); });
}

}  // namespace dray::api::jsonpath
