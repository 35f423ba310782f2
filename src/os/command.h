#pragma once

// Runs a tool that touches hardware, and so may hang in the kernel where no signal can end it.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/time.h"
#include "os/environment.h"

namespace dray::os {

struct Command {
  /// The first is the program, which is looked for on the PATH unless it has a slash. No shell is involved.
  std::vector<std::string> arguments;
  Environment environment;
  /// The root folder to run in; empty for this process's own.
  std::filesystem::path root;
  Duration timeout{};
  /// Asked again and again while the command runs, which is killed if the answer is true. May be null.
  std::function<bool()> is_cancelled;
};

enum class CommandEnd : std::uint8_t { Succeeded, Failed, Signalled, TimedOut, Cancelled, NotStarted };

struct CommandResult {
  CommandEnd end = CommandEnd::NotStarted;
  /// How it has ended, followed by the last of what it has printed, as one line.
  std::string text;
};

/// Returns soon after the timeout, even if the command cannot be killed.
[[nodiscard]] CommandResult run_command(const Command& command);

}  // namespace dray::os
