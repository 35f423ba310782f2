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

/// `words` name the command, or the command and its action.
void expect_flags_in_help_and_completion(const cli::Command& command, const std::string& words) {
  SCOPED_TRACE(words);
  cli::FlagSet flags;
  const cli::CommandRunner runner = command.declare(flags);
  const std::string help = shell(fmt::format("dray {} --help", words)).out;
  const std::string offered = shell(fmt::format("dray __complete {} --", words)).out;
  for (const cli::Flag& flag : flags.all()) {
    EXPECT_NE(flag.help, "") << flag.names;
    EXPECT_THAT(help, AllOf(HasSubstr("\n  " + flag.names), HasSubstr(flag.help)));
    EXPECT_THAT(offered, HasSubstr(flag.long_name() + "\t" + flag.help));
  }
}

TEST(Commands, EveryDeclaredFlagIsInTheHelpAndIsCompleted) {
  for (const cli::Command* command : cli::all_commands) {
    if (command->actions.empty()) expect_flags_in_help_and_completion(*command, std::string(command->name));
    for (const cli::Command& action : command->actions)
      expect_flags_in_help_and_completion(action, fmt::format("{} {}", command->name, action.name));
  }
}

void expect_help_of_its_own(const std::string& command, const cli::Command& action) {
  const std::string name(action.name);
  const std::string summary(action.summary);
  SCOPED_TRACE(command + " " + name);
  EXPECT_THAT(dray({command, "--help"}).out, AllOf(HasSubstr("\n  " + name + " "), HasSubstr(summary)));
  EXPECT_THAT(dray({"__complete", command, ""}).out, HasSubstr(name + "\t" + summary + "\n"));
  const std::string help = dray({command, name, "--help"}).out;
  EXPECT_THAT(help, AllOf(StartsWith(summary + "\n"), HasSubstr(fmt::format("Usage: dray {} {} ", command, name)),
                          HasSubstr(fmt::format("Examples:\n  dray {} {}", command, name))));
  EXPECT_EQ(dray({"help", command, name}).out, help);
  EXPECT_THAT(dray({command, name + "x"}).err, HasSubstr(fmt::format("did you mean {}?", name)));
}

TEST(Commands, EachActionHasHelpOfItsOwn) {
  for (const cli::Command* command : cli::all_commands) {
    for (const cli::Command& action : command->actions) expect_help_of_its_own(std::string(command->name), action);
  }
}

}  // namespace
}  // namespace dray::test
