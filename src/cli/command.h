#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "cli/input/flag_set.h"
#include "cli/input/global_flags.h"

namespace dray::cli {

/// Runs a command with the arguments that its flags have been read into.
using CommandRunner = std::function<Result<>(const GlobalFlags&)>;

/// A subcommand of dray. Its --help, its part of the man page and its shell completion all derive from this.
struct Command {
  std::string_view name;
  /// One line, without a full stop.
  std::string_view summary;
  /// Command lines, each of which follows a newline and two spaces.
  std::string_view examples;
  /// Declares the command's flags. The runner must not outlive the FlagSet.
  CommandRunner (*declare)(FlagSet&);
};

/// A `Command::declare` for a struct that has `void declare(FlagSet&)`, and a function that takes that struct.
template <class Arguments, Result<> (*Run)(const Arguments&, const GlobalFlags&)>
[[nodiscard]] CommandRunner bind_arguments(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  arguments->declare(flags);
  return [arguments](const GlobalFlags& global) { return Run(*arguments, global); };
}

}  // namespace dray::cli
