#include "base/text.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// The candidates without their descriptions, and the directive.
std::vector<std::string> complete(std::vector<std::string> words) {
  words.insert(words.begin(), "__complete");
  const std::string out = dray(std::move(words)).out;
  std::vector<std::string> candidates;
  for (const std::string_view line : split(trim(out), '\n')) candidates.emplace_back(line.substr(0, line.find('\t')));
  return candidates;
}

TEST(Completion, KnowsCommandsFlagsAndTheirValues) {
  EXPECT_THAT(complete({"--context", "prod", "d"}), ElementsAre("describe", "doctor", "drain", "dump", ":4"));
  EXPECT_THAT(complete({"get", "--s"}), ElementsAre("--selector", "--server", "--sort-by", "--state", ":4"));
  EXPECT_THAT(complete({"map", "-o", ""}), ElementsAre("html", "wide", ":4"));
  EXPECT_THAT(complete({"why", "-o", "j"}), ElementsAre("json", "jsonpath-file=", "jsonpath=", ":4"));
  EXPECT_THAT(complete({"get", "-w", "--state=fr"}), ElementsAre("--state=Free", ":4"));
  EXPECT_THAT(complete({"get", "--from", ""}), ElementsAre(":0"));
}

TEST(Completion, KnowsWhatIsInTheFleet) {
  EXPECT_THAT(complete({"who", "--from", dump, "n"}),
              ElementsAre("n1/gpu-0", "n1/gpu-10", "n1/gpu-2", "node/n1", ":4"));
  EXPECT_THAT(complete({"who", "--from", dump, "gpu-6"}), ElementsAre("GPU-6d94", "GPU-6e00", ":4"));
  EXPECT_THAT(complete({"get", "--from", dump, "pod/"}), ElementsAre("pod/ml/train-0", ":4"));
  EXPECT_THAT(complete({"why", "--from", dump, "-n", "ml", "pod"}), ElementsAre("pod/train-0", ":4"));
  EXPECT_THAT(complete({"summary", "--from", dump, "--by", "m"}), ElementsAre("memory", "model", ":4"));
  EXPECT_THAT(complete({"who", "--from", "/nonexistent", ""}), ElementsAre(":4"));
}

TEST(Completion, WorksInBash) {
  const auto in_bash = [](const std::string& line) {
    return shell(fmt::format(
                     R"(source <(dray completion bash); COMP_LINE='{}' COMP_POINT={} _dray; echo "${{COMPREPLY[*]}}")",
                     line, line.size()))
        .out;
  };
  EXPECT_EQ(in_bash(fmt::format("dray who --from={} n1/gpu-1", dump)), "n1/gpu-10\n");
  EXPECT_EQ(in_bash("dray get --state=Dr"), "Draining\n");
  EXPECT_EQ(in_bash("dray completion "), "bash fish zsh\n");
}

TEST(Completion, WorksInFish) {
  if (shell("command -v fish").status != 0) GTEST_SKIP() << "fish is not installed";
  EXPECT_THAT(
      shell(fmt::format(R"(fish -c 'dray completion fish | source; complete -C "dray who --from {} GPU-2"')", dump))
          .out,
      StartsWith("GPU-20f3\tn1/gpu-0"));
}

TEST(Completion, WorksInZsh) {
  if (shell("command -v zsh").status != 0) GTEST_SKIP() << "zsh is not installed";
  Scratch files;
  // Completion needs a terminal. The line is run once it is complete.
  const std::string script = files.write("type.zsh", fmt::format(R"(zmodload zsh/zpty
    zpty shell zsh -f
    zpty -w shell 'autoload compinit; compinit -u -D; source <(dray completion zsh)'
    zpty -w shell $'dray get -o name --from {} GPU-2\t; echo fin""ished'
    zpty -r shell output '*finished*'
    print -r -- $output)",
                                                                 dump));
  EXPECT_THAT(shell("zsh -f " + script).out, AllOf(HasSubstr("0f3"), HasSubstr("gpu.nvidia.com/n1/gpu-0")));
}

TEST(Help, EveryCommandHasExamples) {
  for (const std::string& command : complete({""})) {
    if (command != ":4") {
      EXPECT_THAT(dray({command, "--help"}).out, AllOf(HasSubstr("Examples:\n"), HasSubstr("dray " + command)));
    }
  }
}

TEST(Progress, ShowsOnlyOnATerminalAndOnlyForALongLoad) {
  const std::string slow = fmt::format("(sleep 1.6; cat '{}') | dray get --from -", dump);
  EXPECT_EQ(shell(slow).err, "");
  EXPECT_THAT(shell(fmt::format(R"(TERM=xterm script -qec "{}" /dev/null)", slow)).out,
              HasSubstr("reading -: 0 objects, 1s"));
}

}  // namespace
}  // namespace dray::test
