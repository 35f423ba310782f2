#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "cel/library/library.h"

namespace dray::cel {

/// What is known so far about the type variables of one expression.
class Inference {
 public:
  [[nodiscard]] Type fresh() { return variable(std::to_string(++variables_)); }

  /// Whether a value of one type can stand where the other is expected. If so, variables are bound to make it so.
  [[nodiscard]] bool assignable(const Type& actual, const Type& expected);

  /// The result type, if the overload takes these arguments.
  [[nodiscard]] std::optional<Type> call(const Overload& overload, std::span<const Type> arguments);

  /// The type with its bound variables replaced. If `finally` is true, unbound ones are replaced by dyn.
  [[nodiscard]] Type resolve(const Type& type, bool finally = false);

  /// The less specific of two types that are assignable.
  [[nodiscard]] Type wider(const Type& a, const Type& b);

 private:
  [[nodiscard]] bool unify_all(std::span<const Type> actual, std::span<const Type> expected);
  [[nodiscard]] bool unify(const Type& actual, const Type& expected);
  [[nodiscard]] bool bind(const std::string& name, const Type& type);
  [[nodiscard]] bool mentions(const Type& type, const std::string& name);
  [[nodiscard]] bool covers(const Type& wide, const Type& narrow);
  /// Counts one step of work, and throws SourceError after too many: a short expression can have an exponentially large
  /// type.
  void count_step();

  std::map<std::string, Type> bindings_;
  /// What each binding replaced, so that a failed attempt can be undone.
  std::vector<std::pair<std::string, std::optional<Type>>> undo_log_;
  std::size_t variables_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace dray::cel
