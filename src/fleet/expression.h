#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "api/dra.h"
#include "cel/program.h"

namespace dray::fleet {

struct Precedent;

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

  [[nodiscard]] Result<bool> test(std::string_view driver, const api::Device& device) const;

 private:
  explicit Expression(cel::Program program);

  cel::Program program_;
  std::shared_ptr<Precedent> precedent_;
};

/// Compiles each text once.
class Expressions {
 public:
  [[nodiscard]] Result<Expression> get(const std::string& source, Expression::Dialect dialect) const;

 private:
  mutable std::array<api::Named<Result<Expression>>, 2> by_dialect_;
};

}  // namespace dray::fleet
