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

/// A checked expression. It is cheap to copy, and any number of threads may evaluate it.
class Program {
 public:
  /// The first line of an error says where and what; two more show the place.
  [[nodiscard]] static Result<Program> compile(std::string_view source, std::span<const Declaration> variables);

  [[nodiscard]] const Type& type() const;

  /// Takes the variables' values in the order of their declarations. An error is one line that says where.
  [[nodiscard]] Result<Value> evaluate(std::vector<Value> variables) const;

 private:
  struct Compiled;
  explicit Program(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace dray::cel
