#include <csignal>
#include <span>
#include <tuple>

#include "cli/output/console.h"
#include "cli/parser.h"
#include "cli/shell_completion.h"
#include "os/out_of_memory.h"

namespace dray::cli {
namespace {

Result<> run(std::string_view program, const std::vector<std::string>& arguments) {
  // kubectl completes a plugin's arguments by running kubectl_complete-NAME.
  const bool for_kubectl = program.ends_with("kubectl_complete-dray");
  if (for_kubectl || (!arguments.empty() && arguments.front() == "__complete")) {
    print_completions(std::span(arguments).subspan(for_kubectl ? 0 : 1));
    return {};
  }
  Result<> result = run_command_line(arguments);
  Result<> output = finish_output();
  if (result) return output;
  if (!output) print_note("error: " + output.error().message);
  return result;
}

}  // namespace
}  // namespace dray::cli

int main(int argc, char** argv) {
  // A closed pipe or socket is an error to handle; it must not end a drain halfway.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  dray::os::exit_when_out_of_memory();
  const auto result = dray::cli::run(argv[0], {argv + 1, argv + argc});
  if (result) return 0;
  dray::cli::print_note("error: " + result.error().message);
  return result.error().fault == dray::Fault::BadInput ? 2 : 1;
}
