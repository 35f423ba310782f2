#include "cli/commands.h"
#include "cli/output/console.h"

namespace dray::cli::version_command {
namespace {

struct Arguments {
  static void declare(FlagSet&) {}
};

Result<> run(const Arguments&, const GlobalFlags&) {
  print_line("dray " DRAY_VERSION);
  return {};
}

constexpr std::string_view examples = R"(
  dray version)";

}  // namespace

const Command definition{.name = "version",
                         .summary = "Print dray's version",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::version_command
