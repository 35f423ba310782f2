#include "cel/inference.h"

#include <algorithm>

#include "base/lookup.h"
#include "cel/syntax.h"

namespace dray::cel {
namespace {

constexpr std::size_t most_steps = 500'000;

bool may_be_null(const Type& type) {
  return contains(std::array{Kind::Null, Kind::Opaque, Kind::Optional, Kind::Object, Kind::Duration, Kind::Timestamp},
                  type.kind);
}

/// Gives an overload's variables names that no other call shares.
Type renamed(Type type, const std::string& suffix) {
  if (type.kind == Kind::Variable) type.name += suffix;
  for (Type& part : type.parts) part = renamed(std::move(part), suffix);
  return type;
}

}  // namespace

void Inference::count_step() {
  ++steps_;
  if (steps_ > most_steps) throw SourceError(0, "the expression's types are too complex");
}

bool Inference::assignable(const Type& actual, const Type& expected) { return unify_all({&actual, 1}, {&expected, 1}); }

std::optional<Type> Inference::call(const Overload& overload, std::span<const Type> arguments) {
  if (overload.parameters.size() != arguments.size()) return std::nullopt;
  const std::string suffix = fresh().name;
  std::vector<Type> parameters;
  parameters.reserve(arguments.size());
  for (const Type& parameter : overload.parameters) parameters.push_back(renamed(parameter, suffix));
  if (!unify_all(arguments, parameters)) return std::nullopt;
  return resolve(renamed(overload.result, suffix));
}

bool Inference::unify_all(std::span<const Type> actual, std::span<const Type> expected) {
  undo_log_.clear();
  if (std::ranges::equal(actual, expected, [&](const Type& a, const Type& b) { return unify(a, b); })) return true;
  for (; !undo_log_.empty(); undo_log_.pop_back()) {
    auto& [name, before] = undo_log_.back();
    bindings_.erase(name);
    if (before) bindings_.emplace(name, *std::move(before));
  }
  return false;
}

bool Inference::unify(const Type& actual, const Type& expected) {
  count_step();
  if (expected.kind == Kind::Variable) {
    if (actual == expected || bind(expected.name, actual)) return true;
    if (bindings_.contains(expected.name)) return false;
  }
  if (actual.kind == Kind::Variable) return bind(actual.name, expected);
  if (actual.is_dynamic() || expected.is_dynamic()) return true;
  if (actual.kind == Kind::Null || expected.kind == Kind::Null) return may_be_null(actual) && may_be_null(expected);
  return actual.kind == expected.kind && actual.name == expected.name &&
         std::ranges::equal(actual.parts, expected.parts, [&](const Type& a, const Type& b) { return unify(a, b); });
}

bool Inference::bind(const std::string& name, const Type& type) {
  std::optional<Type> before;
  if (const Type* bound = find_in(bindings_, name)) before = *bound;
  if (before && !unify(type, *before)) return false;
  Type after = before ? wider(type, *before) : type;
  if (mentions(after, name)) return before.has_value();
  bindings_.insert_or_assign(name, std::move(after));
  undo_log_.emplace_back(name, std::move(before));
  return true;
}

bool Inference::mentions(const Type& type, const std::string& name) {
  count_step();
  if (type.kind != Kind::Variable)
    return std::ranges::any_of(type.parts, [&](const Type& part) { return mentions(part, name); });
  const Type* bound = find_in(bindings_, type.name);
  return type.name == name || (bound && mentions(*bound, name));
}

bool Inference::covers(const Type& wide, const Type& narrow) {
  count_step();
  if (wide.is_dynamic() || wide.kind == Kind::Variable) return true;
  return wide.kind == narrow.kind && wide.name == narrow.name &&
         std::ranges::equal(wide.parts, narrow.parts, [&](const Type& a, const Type& b) { return covers(a, b); });
}

Type Inference::wider(const Type& a, const Type& b) { return covers(a, b) ? a : b; }

Type Inference::resolve(const Type& type, bool finally) {
  count_step();
  if (type.kind == Kind::Variable) {
    if (const Type* bound = find_in(bindings_, type.name)) return resolve(*bound, finally);
    return finally ? Type{} : type;
  }
  Type resolved{.kind = type.kind, .name = type.name, .fields = type.fields};
  for (const Type& part : type.parts) resolved.parts.push_back(resolve(part, finally));
  return resolved;
}

}  // namespace dray::cel
