#pragma once

// The machine that dray runs on: its files, environment and programs.

#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/result.h"

namespace dray::kube {

class Environment {
 public:
  Environment() = default;
  explicit Environment(api::Named<std::string> variables) : variables_(std::move(variables)) {}
  [[nodiscard]] static Environment of_process();

  /// Empty if unset.
  [[nodiscard]] std::string operator[](std::string_view name) const;
  void set(const std::string& name, std::string value) { variables_[name] = std::move(value); }
  [[nodiscard]] const api::Named<std::string>& variables() const { return variables_; }

 private:
  api::Named<std::string> variables_;
};

/// Fails with NotFound if there is no such file, and with BadInput otherwise.
[[nodiscard]] Result<std::string> read_file(const std::filesystem::path& path);

/// No file or stream is read past this size.
inline constexpr std::size_t largest_input = std::size_t{4} << 30U;

[[nodiscard]] Result<std::string> read_all(std::FILE* stream, std::string_view name);

/// Replaces a file in one step, so that a crash leaves the old content or the new. Makes its folder if need be.
[[nodiscard]] Result<> write_file(const std::filesystem::path& path, std::string_view content);
[[nodiscard]] std::string host_name();

/// Runs `work` with a token that SIGINT and SIGTERM stop. Call it before any other thread starts.
[[nodiscard]] Result<> until_signalled(const std::function<Result<>(const std::stop_token&)>& work);

struct Program {
  std::vector<std::string> arguments;
  Environment environment;
  /// Whether it gets dray's standard input and as much time as it likes.
  bool interactive = false;
};

/// The standard output of a program that succeeds. Fails with NotFound if it is not installed.
[[nodiscard]] Result<std::string> capture(const Program& program, const std::stop_token& stop);

}  // namespace dray::kube
