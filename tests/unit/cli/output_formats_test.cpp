// -o jsonpath and -o custom-columns, on files.

#include "cli/commands.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

std::string printed(std::vector<std::string> arguments, std::string_view input = "") {
  arguments.insert(arguments.end(), {"--from", dump});
  return output_of(dray(std::move(arguments), input));
}

TEST(Templates, PickFromWhatJsonPrints) {
  EXPECT_EQ(printed({"get", "-o", R"(jsonpath={.items[?(@.state=="Free")].id})"}), "GPU-6d94");
  EXPECT_EQ(printed({"describe", "GPU-20f3", "-o=jsonpath={.items[0].taints[0].source}"}), "DeviceTaint/inc-4412");
  EXPECT_EQ(printed({"summary", "--output=jsonpath={.gpus.free}"}), "1");
  EXPECT_EQ(printed({"who", "node/n1", "-ocustom-columns=NS:.namespace,POD:.pod,OWNER:.owner"}),
            "NS    POD       OWNER\n"
            "ml    train-0   StatefulSet/train\n"
            "ops   monitor   <none>\n"
            "ml              <none>\n");
}

TEST(Templates, AResultThatIsNoListIsOneRow) {
  const std::string answer = printed({"why", "pod/ml/train-0", "-o", "jsonpath={.answer}"});
  EXPECT_NE(answer, "");
  EXPECT_EQ(printed({"why", "pod/ml/train-0", "-o", "custom-columns=A:.answer", "--no-headers"}), answer + "\n");
}

void expect_templates_beside_json(const cli::Command& command) {
  cli::FlagSet flags;
  const cli::CommandRunner runner = command.declare(flags);
  for (const cli::Flag& flag : flags.all()) {
    if (!flag.is_named("--output")) continue;
    for (const char* format : {"jsonpath={.a}", "custom-columns=A:.a"})
      EXPECT_EQ(flag.read(format).has_value(), flag.read("json").has_value()) << command.name;
  }
}

TEST(Templates, AreOfferedWhereverJsonIs) {
  for (const cli::Command* command : cli::all_commands) {
    if (command->actions.empty()) expect_templates_beside_json(*command);
    for (const cli::Command& action : command->actions) expect_templates_beside_json(action);
  }
}

TEST(Templates, AreReadFromFiles) {
  Scratch files;
  EXPECT_EQ(printed({"get", "-o", "jsonpath-file=" + files.write("template", "{.items[0].name}\n")}), "gpu-0\n");
  EXPECT_EQ(printed({"get", "GPU-6e", "-o", "custom-columns-file=" + files.write("columns", "ID\n.id\n")}),
            "ID\nGPU-6e00\n");
}

TEST(Templates, ABadOneExitsWith2BeforeAnythingIsRead) {
  for (const auto& [format, cause] :
       std::vector<std::pair<std::string, std::string>>{{"jsonpath={.items[*].name", "at character 16: expected }"},
                                                        {"jsonpath", "the template is empty"},
                                                        {"jsonpath=", "the template is empty"},
                                                        {"jsonpath-file=/nonexistent/template", "No such file"},
                                                        {"custom-columns=NAME", "\"NAME\" is not HEADER:PATH"},
                                                        {"custom-columns-file=", "no file is named"}}) {
    const Outcome outcome = dray({"get", "--from", "/nonexistent/dump", "-o", format});
    EXPECT_EQ(outcome.status, 2) << format;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(cause), HasSubstr("\nFor example: -o "), Not(HasSubstr("/dump"))));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(Templates, OneThatFailsOnTheDataPrintsNothingAndExitsWith1) {
  for (const char* format : {"jsonpath=a{.items[*].taints[0]}", "custom-columns=A:.taints[0]"}) {
    const Outcome outcome = dray({"get", "--from", dump, "-o", format});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("index 0 is outside a list of 0 elements"));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST(Templates, TextFromTheClusterCannotControlTheTerminal) {
  for (const char* format :
       {"jsonpath={..reason}", "jsonpath={.items}", "custom-columns=R:..reason", "custom-columns=T:.taints"})
    EXPECT_THAT(printed({"get", "-o", format}), AllOf(HasSubstr("Xid 79 \\u001b[2J"), Not(HasSubstr("\x1b"))))
        << format;
}

}  // namespace
}  // namespace dray::test
