#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/environment.h"

namespace dray::os {

struct Program {
  std::vector<std::string> arguments;
  Environment environment;
  /// Whether the program inherits dray's standard input.
  bool interactive = false;
  /// The program is killed after this long; nothing for no limit.
  std::optional<Duration> timeout;
};

/// Runs a program and returns its standard output. Fails unless it exits with 0, and with NotFound if it is not
/// installed.
[[nodiscard]] Result<std::string> run_for_output(const Program& program, const std::stop_token& stop);

}  // namespace dray::os
