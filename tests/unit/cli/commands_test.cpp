// What every command in the list must provide.

#include "cli/commands.h"

#include <set>

#include "cli/input/flag_set.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

TEST(Commands, EachHasANameOfItsOwn) {
  std::set<std::string_view> names;
  for (const cli::Command* command : cli::all_commands) names.insert(command->name);
  EXPECT_THAT(names, SizeIs(cli::all_commands.size()));
}

TEST(Commands, TheHelpOfEachHasASummaryAndAnExample) {
  const std::string overview = dray({"--help"}).out;
  for (const cli::Command* command : cli::all_commands) {
    const std::string name(command->name);
    const std::string summary(command->summary);
    SCOPED_TRACE(name);
    EXPECT_NE(summary, "");
    EXPECT_THAT(overview, AllOf(HasSubstr("\n  " + name + " "), HasSubstr(summary)));
    const Outcome help = dray({name, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, AllOf(StartsWith(summary + "\n"), testing::ContainsRegex("Examples:\n  [^\n]*dray " + name)));
  }
}

TEST(Commands, CompletionOffersEach) {
  const std::string offered = "\n" + dray({"__complete", ""}).out;
  for (const cli::Command* command : cli::all_commands)
    EXPECT_THAT(offered, HasSubstr(fmt::format("\n{}\t{}\n", command->name, command->summary)));
}

TEST(Commands, EveryDeclaredFlagIsInTheHelpAndIsCompleted) {
  for (const cli::Command* command : cli::all_commands) {
    const std::string name(command->name);
    SCOPED_TRACE(name);
    cli::FlagSet flags;
    const cli::CommandRunner runner = command->declare(flags);
    const std::string help = dray({name, "--help"}).out;
    const std::string offered = dray({"__complete", name, "--"}).out;
    for (const cli::Flag& flag : flags.all()) {
      EXPECT_NE(flag.help, "") << flag.names;
      EXPECT_THAT(help, AllOf(HasSubstr("\n  " + flag.names), HasSubstr(flag.help)));
      EXPECT_THAT(offered, HasSubstr(flag.long_name() + "\t" + flag.help));
    }
  }
}

}  // namespace
}  // namespace dray::test
