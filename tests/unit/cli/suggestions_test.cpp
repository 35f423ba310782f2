// What dray says of a word that is misspelt, and how it treats -n.

#include "base/text.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

struct Mistake {
  std::vector<std::string> arguments;
  const char* message;
};

Outcome on_the_dump(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--from", dump});
  return dray(std::move(arguments));
}

TEST(Suggestions, ForACommandOrAFlag) {
  for (const Mistake& each :
       std::vector<Mistake>{{{"drian", "GPU-8e81"}, "\"drian\" is not a command; did you mean drain?"},
                            {{"help", "sumary"}, "did you mean summary?"},
                            {{"GPU-8e81", "drain"}, "the command comes first: dray drain GPU-8e81"},
                            {{"drain", "x", "--dryrun"},
                             "dray drain has no flag --dryrun; did you mean --dry-run? (see: dray drain --help)"},
                            {{"get", "--tokn=secret"}, "has no flag --tokn; did you mean --token?"},
                            {{"get", "-watch"}, "did you mean --watch?"},
                            {{"get", "-wZ"}, "dray get has no flag -wZ"},
                            {{"-o", "json", "get"}, "-o belongs after the command"},
                            {{"get", "-o", "jsno"}, "did you mean json?"},
                            {{"version", "now"}, "dray version takes no arguments, but got \"now\""}}) {
    const Outcome outcome = dray(each.arguments);
    EXPECT_EQ(outcome.status, 2) << join(each.arguments, " ");
    EXPECT_THAT(outcome.err, HasSubstr(each.message));
  }
}

TEST(Suggestions, TheValueOfAFlagIsNeverTakenForACommandOrAFlag) {
  EXPECT_EQ(dray({"-n", "get", "--context", "--bogus", "-Anml", "version"}).status, 0);
  EXPECT_THAT(dray({"get", "--from", dump, "--", "--bogus"}).err, HasSubstr("no device matches \"--bogus\""));
}

TEST(Suggestions, ForWhatIsInTheFleet) {
  for (const Mistake& each :
       std::vector<Mistake>{{{"get", "node/m1"}, "no device is on a node named \"m1\"; did you mean node/n1?"},
                            {{"get", "m1"}, "did you mean node/n1?"},
                            {{"get", "m1/gpu-0"}, "did you mean n1/gpu-0?"},
                            {{"get", "m1/0000:3b:00.0"}, "there is no node named \"m1\"; did you mean node/n1?"},
                            {{"get", "ndoe/n1"}, "did you mean node/n1?"},
                            {{"get", "gpu.nvida.com/n1/gpu-0"}, "did you mean gpu.nvidia.com/n1/gpu-0?"},
                            {{"get", "--driver", "gpu.nvida.com"}, "did you mean gpu.nvidia.com?"},
                            {{"who", "pod/ml/trian-0"}, "did you mean train-0?"},
                            {{"who", "pod/train-0", "-n", "ops"}, "did you mean pod/ml/train-0?"},
                            {{"who", "pod/train-0"}, "pod/NAME -n NAMESPACE; did you mean pod/ml/train-0?"},
                            {{"summary", "--by", "zome"}, "did you mean zone?"}}) {
    const Outcome outcome = on_the_dump(each.arguments);
    EXPECT_NE(outcome.status, 0) << join(each.arguments, " ");
    EXPECT_THAT(outcome.err, HasSubstr(each.message));
  }
}

TEST(Suggestions, NeverNameAnotherCard) {
  for (const char* target : {"n1/gpu-3", "GPU-20f4"})
    EXPECT_THAT(on_the_dump({"get", target}).err,
                AllOf(HasSubstr("no device matches"), Not(HasSubstr("did you mean"))));
}

TEST(Namespaces, AMisspeltOneIsPointedOut) {
  const Outcome outcome = on_the_dump({"who", "node/n1", "-n", "osp"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("in namespace \"osp\"; did you mean ops?"),
                                 HasSubstr("No pod in namespace \"osp\" uses any of the 3 devices"),
                                 HasSubstr("There are users in other namespaces")));
  EXPECT_EQ(on_the_dump({"get", "-n", "ops"}).err, "");
}

TEST(Namespaces, OtherTeamsDevicesDoNotLookUnused) {
  EXPECT_EQ(on_the_dump({"get", "-n", "ops"}).out, R"(POOL   DEVICE   DRIVER           ID         STATE      USERS
n1     gpu-0    gpu.nvidia.com   GPU-20f3   Draining   <other-namespaces>
n1     gpu-2    gpu.nvidia.com   GPU-6d94   Free       ops/monitor(admin)
n1     gpu-10   gpu.nvidia.com   GPU-6e00   InUse      <other-namespaces>
)");
  EXPECT_EQ(on_the_dump({"get", "-n", "ops", "-o", "jsonpath={.items[?(@.usersInOtherNamespaces==1)].name}"}).out,
            "gpu-0 gpu-10");
  EXPECT_THAT(on_the_dump({"get", "-o", "json"}).out, Not(HasSubstr("usersInOtherNamespaces")));
  EXPECT_EQ(on_the_dump({"summary", "--by", "namespace", "-n", "ops"}).out,
            on_the_dump({"summary", "--by", "namespace"}).out);
}

TEST(Namespaces, APodIsLookedForInThatOfTheFlag) {
  EXPECT_EQ(on_the_dump({"who", "pod/train-0", "-n", "ml", "-o", "name"}).out, "ml/train-0\n");
  EXPECT_EQ(on_the_dump({"get", "pods/train-0", "-n", "ml", "-o", "name"}).out, "gpu.nvidia.com/n1/gpu-0\n");
}

}  // namespace
}  // namespace dray::test
