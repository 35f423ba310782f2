#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/result.h"
#include "cli/input/flag_set.h"
#include "cli/input/global_flags.h"

namespace dray::cli {

/// Runs a command with the arguments that its flags have been read into.
using CommandRunner = std::function<Result<>(const GlobalFlags&)>;

/// A subcommand of dray. Its --help, its part of the man page and its shell completion all derive from this.
///
/// A command that does one of several things, such as `dray upgrade start` and `dray upgrade abort`, has `actions`
/// instead of `declare`. An action is a Command too, with its own summary, examples, flags, arguments and runner:
///
///     const std::array actions{
///         Command{.name = "start", .summary = ..., .examples = ..., .declare = bind_arguments<StartArguments, start>},
///         Command{.name = "abort", .summary = ..., .examples = ..., .declare = bind_arguments<AbortArguments,
///         abort>}};
///     const Command definition{.name = "upgrade", .summary = ..., .examples = ..., .actions = actions};
///
/// `dray upgrade start --help` then shows that action alone, and its runner gets only the words after "start". Flags
/// may come before or after the action's name. The parser itself refuses a missing or misspelt action, and a flag that
/// only other actions declare ("--force applies only to start").
struct Command {
  std::string_view name;
  /// One line, without a full stop.
  std::string_view summary;
  /// Command lines, each of which follows a newline and two spaces.
  std::string_view examples;
  /// Declares the command's flags. The runner must not outlive the FlagSet.
  CommandRunner (*declare)(FlagSet&) = nullptr;
  /// An action cannot have actions of its own.
  std::span<const Command> actions;
  /// A word that names no action is then the first argument of the first action.
  bool first_action_is_default = false;
};

/// A `Command::declare` for a struct that has `void declare(FlagSet&)`, and a function that takes that struct.
template <class Arguments, Result<> (*Run)(const Arguments&, const GlobalFlags&)>
[[nodiscard]] CommandRunner bind_arguments(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  arguments->declare(flags);
  return [arguments](const GlobalFlags& global) { return Run(*arguments, global); };
}

}  // namespace dray::cli
