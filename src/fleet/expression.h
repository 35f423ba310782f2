#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "api/dra.h"
#include "cel/program.h"

namespace dray::fleet {

/// An expression has a budget, so that it cannot cost `cel::cost_limit` on each of thousands of devices. The budget
/// starts at this reserve, and each device tested adds the allowance, up to the reserve.
inline constexpr std::size_t cost_reserve = 4 * cel::cost_limit;
/// Enough to compare an ID with as many others as fit into an expression.
inline constexpr std::size_t cost_allowance_per_device = 5'000;

/// A CEL device selector, as Kubernetes has them: an expression about `device`. It and its copies are for one thread.
class Expression {
 public:
  enum class Dialect : bool {
    /// What every supported server accepts, for what users write.
    Strict,
    /// Also macros over list attributes, for what a server has already accepted.
    Lenient,
  };

  [[nodiscard]] static Result<Expression> compile(std::string_view source, Dialect dialect = Dialect::Strict);

  /// Once the budget that it shares with its copies is used up, every test fails at once.
  [[nodiscard]] Result<bool> test(std::string_view driver, const api::Device& device) const;

  [[nodiscard]] bool has_used_up_budget() const;

  /// Fails if a part of the expression fails on every device, such as semver('580.65.06').
  [[nodiscard]] Result<> check_constants() const { return program_.check_constants(); }

  /// Fails if `test` does, unless a further attribute or another value of the same type might avoid that.
  [[nodiscard]] Result<> check_against(std::string_view driver, const api::Device& device) const;

 private:
  struct SharedState;
  struct Answer {
    Result<bool> passed;
    bool is_inherent_error = false;
  };

  explicit Expression(cel::Program program);

  [[nodiscard]] Answer answer_for(std::string_view driver, const api::Device& device) const;

  cel::Program program_;
  std::shared_ptr<SharedState> state_;
};

/// A cache that compiles each expression's text once.
class Expressions {
 public:
  [[nodiscard]] Result<Expression> get(const std::string& source, Expression::Dialect dialect) const;

 private:
  mutable std::array<api::Named<Result<Expression>>, 2> by_dialect_;
};

}  // namespace dray::fleet
