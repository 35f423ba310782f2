#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace dray::os {

class Environment {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  Environment() = default;
  explicit Environment(Variables variables) : variables_(std::move(variables)) {}
  [[nodiscard]] static Environment of_process();

  /// The value of a variable; empty if it is not set.
  [[nodiscard]] std::string operator[](std::string_view name) const;
  void set(const std::string& name, std::string value) { variables_[name] = std::move(value); }
  [[nodiscard]] const Variables& variables() const { return variables_; }

 private:
  Variables variables_;
};

[[nodiscard]] std::string host_name();

}  // namespace dray::os
