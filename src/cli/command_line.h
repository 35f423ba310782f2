#pragma once

// The first reading of a command line: which command it names, and whether that command knows all of its words.

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/command.h"

namespace dray::cli {

struct CommandLine {
  /// Null only if the line asks for dray's own help or version.
  const Command* command = nullptr;
  /// Null if the command has no actions, or if the line asks for the help that lists them.
  const Command* action = nullptr;
  /// The other words, in their order: flags, their values and arguments.
  std::vector<std::string> rest;

  /// "dray", "dray get" or "dray upgrade start".
  [[nodiscard]] std::string title() const;
};

/// Fails on a command, an action, a flag or an argument that does not belong, and suggests what may have been meant.
/// Reads `help COMMAND` as `COMMAND --help`. It does not look at the values of flags.
[[nodiscard]] Result<CommandLine> read_command_line(std::span<const std::string> words);

}  // namespace dray::cli
