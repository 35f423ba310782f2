#include <array>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/assets.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/output/console.h"

namespace dray::cli::completion_command {
namespace {

struct Shell {
  std::string_view name;
  const std::string_view* script;
};

constexpr std::array shells{Shell{"bash", &assets::completion_bash}, Shell{"zsh", &assets::completion_zsh},
                            Shell{"fish", &assets::completion_fish}};

Completions complete_shells(const CompletionRequest&) {
  Completions names;
  for (const Shell& shell : shells) names.add(shell.name);
  return names;
}

struct Arguments {
  std::vector<std::string> shell;

  void declare(FlagSet& flags) { flags.arguments("SHELL", "bash, zsh or fish", shell, complete_shells); }
};

Result<> run(const Arguments& arguments, const GlobalFlags&) {
  const Shell* shell = find_by(shells, to_lower(join(arguments.shell, " ")), &Shell::name);
  if (!shell) return fail(Fault::BadInput, "name one shell: {}", join(shells, ", ", &Shell::name));
  print_document(*shell->script);
  return {};
}

constexpr std::string_view examples = R"(
  source <(dray completion bash)
  source <(dray completion zsh)
  dray completion fish | source)";

}  // namespace

const Command definition{.name = "completion",
                         .summary = "Print a script that completes commands, flags and device names",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::completion_command
