#include <csignal>

#include <malloc.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "controller/controller.h"

namespace dray::cli {
namespace {

Result<> run_controller(const Options& options) {
  const kube::Config config = DRAY_TRY(kube::load_config(options.config, kube::Environment::of_process()));
  // What a watch allocates, the controller's thread frees, and with an arena for each it could not use that again.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there are no other threads yet
  controller::Settings settings = options.controller;
  settings.ids = options.ids;
  if (options.leader_elect) settings.election = options.lease;
  return kube::until_signalled(
      [&](const std::stop_token& stop) { return controller::run(config, options.client, settings, stop); });
}

Result<> dispatch(const Options& options) {
  switch (options.command) {
    case Command::Get:
      return get(options);
    case Command::Describe:
      return describe(options);
    case Command::Who:
      return who(options);
    case Command::Summary:
      return summary(options);
    case Command::Map:
      return map(options);
    case Command::Why:
      return why(options);
    case Command::Doctor:
      return doctor(options);
    case Command::Completion:
      return completion(options);
    case Command::Dump:
      return dump(options);
    case Command::Cordon:
    case Command::Drain:
    case Command::Uncordon:
    case Command::Taint:
      if (!options.nodes.names.empty()) return act_on_nodes(options);
      return options.removal ? unmark(options, *options.removal) : mark(options);
    case Command::Patch:
      return patch(options);
    case Command::Upgrade:
      return upgrade(options);
    case Command::Check:
      return check(options);
    case Command::Cleanup:
      return cleanup(options);
    case Command::Controller:
      return run_controller(options);
    case Command::Version:
      say("dray " DRAY_VERSION);
      return {};
  }
  std::unreachable();
}

Result<> run(std::string_view program, const std::vector<std::string>& arguments) {
  // kubectl completes a plugin's arguments by running kubectl_complete-NAME.
  const bool for_kubectl = program.ends_with("kubectl_complete-dray");
  if (for_kubectl || (!arguments.empty() && arguments.front() == "__complete")) {
    complete_word(std::span(arguments).subspan(for_kubectl ? 0 : 1));
    return {};
  }
  const std::optional<Options> options = DRAY_TRY(parse_options(arguments, kube::Environment::of_process()));
  if (options) DRAY_TRY(dispatch(*options));
  return finish_output();
}

}  // namespace
}  // namespace dray::cli

int main(int argc, char** argv) {
  // A closed pipe or socket is an error to handle; it must not end a drain halfway.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const auto result = dray::cli::run(argv[0], {argv + 1, argv + argc});
  if (result) return 0;
  dray::cli::note("error: " + result.error().message);
  return result.error().fault == dray::Fault::BadInput ? 2 : 1;
}
