#pragma once

// The Common Expression Language, with the libraries and the restrictions that Kubernetes gives it.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cel/value.h"

namespace dray::cel {

inline constexpr std::size_t longest_expression = 10'240;
inline constexpr std::size_t cost_limit = 1'000'000;

struct Declaration {
  std::string name;
  Type type;
};

struct Evaluation {
  /// The result. The message of an error is one line, and names the place in the expression.
  Result<Value> value;
  /// What the evaluation has cost, which is at most `cost_limit`.
  std::size_t cost = 0;
  /// The error comes from a constant, a type or the cost of the expression, so other variables' values would not avoid
  /// it.
  bool is_inherent_error = false;
};

/// A checked expression. It is cheap to copy, and any number of threads may evaluate it.
class Program {
 public:
  /// Parses and type-checks an expression. An error's first line says where and what, and two more lines show the
  /// place.
  [[nodiscard]] static Result<Program> compile(std::string_view source, std::span<const Declaration> variables);

  [[nodiscard]] const Type& type() const;

  /// Fails if a call with constant arguments fails, such as semver('1.02.3'). Kubernetes accepts most such expressions,
  /// and so does `compile`.
  [[nodiscard]] Result<> check_constants() const;

  /// Takes the variables' values in the order of their declarations.
  [[nodiscard]] Evaluation evaluate(std::vector<Value> variables) const;

 private:
  struct Compiled;
  explicit Program(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace dray::cel
