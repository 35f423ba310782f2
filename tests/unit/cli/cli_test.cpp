// The program itself, on files.

#include "api/encoding/yaml.h"
#include "base/text.h"
#include "support/fields.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

TEST(Cli, GetPrintsATable) {
  const Outcome outcome = dray({"get", "--from", dump});
  EXPECT_EQ(outcome.out, R"(POOL   DEVICE   DRIVER           ID         STATE      USERS
n1     gpu-0    gpu.nvidia.com   GPU-20f3   Draining   ml/train-0
n1     gpu-2    gpu.nvidia.com   GPU-6d94   Free       ops/monitor(admin)
n1     gpu-10   gpu.nvidia.com   GPU-6e00   InUse      claim:ml/idle
)");
  EXPECT_EQ(outcome.err, "");
}

TEST(Cli, GetFiltersByState) {
  EXPECT_EQ(dray({"get", "--from", dump, "--state", "free,inuse", "-o=name"}).out,
            "gpu.nvidia.com/n1/gpu-2\ngpu.nvidia.com/n1/gpu-10\n");
}

TEST(Cli, JsonHasTheDocumentedShapeAndYamlSaysTheSame) {
  const json::value root = must(api::parse_json(dray({"get", "gpu-20F", "--from", dump, "-ojson"}).out));
  const Fields list(root);
  const api::Field item = list["items"].items().at(0);
  EXPECT_EQ(item["state"].view(), "Draining");
  EXPECT_EQ(item["attributes"]["gpu.nvidia.com/uuid"]["string"].view(), "GPU-20f3");
  EXPECT_EQ(item["capacity"]["gpu.nvidia.com/memory"]["value"].view(), "80Gi");
  EXPECT_EQ(item["taints"].items().at(0)["source"].view(), "DeviceTaint/inc-4412");
  EXPECT_EQ(item["users"].items().at(0)["claim"].view(), "train-0-gpu");
  EXPECT_TRUE(must(api::parse_yaml(dray({"describe", "gpu-20F", "--from", dump, "-o", "yaml"}).out)).at(0) == root);
}

TEST(Cli, WhoNamesOwnersBudgetsAndContainers) {
  EXPECT_THAT(dray({"who", "GPU-20f3", "--from", dump, "-o", "wide", "--no-headers"}).out,
              AllOf(StartsWith("n1/gpu-0"), HasSubstr("StatefulSet/train"), HasSubstr("warm-up(init),main"),
                    HasSubstr("train (allows 0)")));
  EXPECT_EQ(dray({"who", "node/n1", "--from", dump, "-o", "name", "-n", "ops"}).out, "ops/monitor\n");
}

TEST(Cli, TextFromTheClusterCannotControlTheTerminal) {
  for (const char* format : {"wide", "json", "yaml"}) {
    EXPECT_THAT(dray({"describe", "GPU-20f3", "--from", dump, "-o", format}).out,
                AllOf(HasSubstr("Xid 79 \\u001b[2J"), Not(HasSubstr("\x1b"))));
  }
}

TEST(Cli, ReadsFoldersAndStandardInputAndNotesMissingClaims) {
  const Outcome folder = dray({"get", "--from", examples, "-o", "name"});
  EXPECT_THAT(split(trim(folder.out), '\n'), SizeIs(21));
  EXPECT_THAT(folder.err, AllOf(HasSubstr("no ResourceClaims"), HasSubstr("not in force")));
  const Outcome empty = dray({"get", "--from", "-"}, "---\n");
  EXPECT_EQ(empty.status, 0);
  EXPECT_THAT(empty.err, HasSubstr("No devices found"));
}

TEST(Cli, AnExpressionThatFailsOnSomeDevicesNamesThemAndExitsWith1) {
  const auto get = [&](const char* cel) { return dray({"get", "--from", examples, "--cel", cel, "-o", "name"}); };
  const Outcome partial = get("device.attributes['gpu.nvidia.com'].profile == '2g.10gb'");
  EXPECT_EQ(partial.status, 1);
  EXPECT_THAT(split(trim(partial.out), '\n'), SizeIs(3));
  EXPECT_THAT(partial.err,
              HasSubstr("gpu.nvidia.com/n1/gpu-0: column 37: no such key: profile (present: productName, type, uuid)"));
  EXPECT_EQ(get("false").status, 0);
  EXPECT_THAT(split(trim(get("has(device.attributes['example.com'].tier)").out), '\n'), SizeIs(4))
      << "the patch's values count";
  EXPECT_THAT(
      split(trim(dray({"get", "node/n2", "--from", examples, "--class", "gpu.nvidia.com", "-o", "name"}).out), '\n'),
      SizeIs(2));
}

TEST(Cli, DescribeShowsWhereEachValueComesFrom) {
  EXPECT_THAT(dray({"describe", "n1/gpu-0", "--from", examples}).out,
              AllOf(testing::ContainsRegex("memory +70Gi +from ResourceSlicePatch/gold-tier; the driver says 80Gi\n"),
                    testing::ContainsRegex("type +gpu +from the driver\n")));
}

TEST(Cli, CheckExitsWith1OnlyForWhatIsDangerous) {
  const auto check = [](std::string_view manifest) { return dray({"check", "-f", "-", "--from", dump}, manifest); };
  const Outcome careless = check(
      "{apiVersion: resource.k8s.io/v1alpha3, kind: DeviceTaintRule, metadata: {name: r}, "
      "spec: {deviceSelector: {}, taint: {key: k, effect: NoExecute}}}");
  EXPECT_EQ(careless.status, 1);
  EXPECT_THAT(careless.out, AllOf(HasSubstr("its selector is empty"), HasSubstr("Namespaces: ml, ops"),
                                  testing::ContainsRegex("ml/train +Ignored")));
  const Outcome careful = check(
      "{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {name: t}, "
      "spec: {selector: {ids: [GPU-20f3]}, taint: {key: k, effect: NoExecute}}}");
  EXPECT_EQ(careful.status, 0) << careful;
  EXPECT_THAT(careful.out, testing::ContainsRegex("ml/train +Blocking"));
  EXPECT_EQ(check("{kind: ConfigMap}").status, 2);
  EXPECT_THAT(check("{kind: ResourceSlicePatch, metadata: {name: p}, spec: {devices: {filter: {nodeName: n1}}}}").err,
              HasSubstr("spec.devices.filter: unknown field \"nodeName\""));
  EXPECT_THAT(check("{kind: DeviceTaintRule, metadata: {name: r}, spec: {taint: {key: k, effect: NoExcute}}}").err,
              HasSubstr("the effect must be"));
}

TEST(Cli, AClosedPipeIsQuietButAFullDiskIsNot) {
  const auto shell = [](const char* line) { return Process({"sh", "-c", line, DRAY_PROGRAM, dump}).wait(); };
  EXPECT_EQ(shell(R"("$0" get --from "$1" | true)").err, "");
  EXPECT_THAT(shell(R"("$0" get --from "$1" >/dev/full)").err, HasSubstr("cannot write the output"));
}

TEST(Cli, BadInputGetsTheCauseAndTheRightExitStatus) {
  Scratch files;
  const auto unreachable = files.write("config", R"({current-context: c, contexts: [{name: c, context: {cluster: k}}],
      clusters: [{name: k, cluster: {server: "https://127.0.0.1:1"}}]})");
  struct Case {
    std::vector<std::string> arguments;
    int status;
    const char* message;
  };
  for (const Case& each : std::vector<Case>{
           {{}, 2, "no command"},
           {{"frobnicate"}, 2, "frobnicate"},
           {{"get", "-o", "xml"}, 2, "unknown format"},
           {{"who"}, 2, "target is empty"},
           {{"drain", ""}, 2, "target is empty"},
           {{"drain", "--driver", ""}, 2, "--driver: the value is empty"},
           {{"drain", "--driver=", "x"}, 2, "--driver: the value is empty"},
           {{"drain", "-l", ""}, 2, "the value is empty"},
           {{"drain", "x", "--timeout", "10"}, 2, "not a duration"},
           {{"drain", "x", "--dry-run=maybe"}, 2, "unknown mode"},
           {{"drain", "x", "--dry-run="}, 2, "is a shell variable unset"},
           {{"drain", "node/n1", "--cel", "true"}, 2, "dray taint node/NAME"},
           {{"drain", "node/n1", "GPU-20f3"}, 2, "either nodes or devices"},
           {{"drain", "node/"}, 2, "target is empty"},
           {{"drain", "GPU-20f3", "--grace-period", "5"}, 2, "applies only to node/NAME"},
           {{"upgrade"}, 2, "say what to do"},
           {{"upgrade", "abort"}, 2, "dray upgrade abort NAME"},
           {{"upgrade", "start", "u"}, 2, "--daemonset"},
           {{"upgrade", "start", "u", "--daemonset", "driver"}, 2, "not NAMESPACE/NAME"},
           {{"upgrade", "start", "u", "--daemonset", "a/b", "--max-unavailable", "0"}, 2, "from 1"},
           {{"upgrade", "resume", "u", "--force"}, 2, "applies only to start"},
           {{"taint", "x", "bad key:NoSchedule"}, 2, "invalid key"},
           {{"taint", "k:NoExecute"}, 2, "target is empty"},
           {{"get"}, 2, "no cluster to talk to"},
           {{"get", "--cel", "device.nope"}, 2, "column 8: device has no field"},
           {{"drain", "--cel", ""}, 2, "the value is empty"},
           {{"get", "--from", dump, "--class", "x"}, 1, "no DeviceClass"},
           {{"patch", "x", "tier=gold"}, 2, "invalid name"},
           {{"patch", "x", "a.com/tier="}, 2, "has no value"},
           {{"patch", "a.com/tier=gold"}, 2, "target is empty"},
           {{"patch", "x"}, 2, "no change"},
           {{"get", "--kubeconfig", files.write("broken", "a: [")}, 2, "invalid YAML"},
           {{"get", "--from", files.path("absent.json")}, 2, "No such file"},
           {{"get", "--from", files.write("cut.json", "{\"items\": [")}, 2, "cut.json: line 1"},
           {{"get", "--from", dump, "GPU-9"}, 1, "no device matches"},
           {{"get", "--from", dump, "GPU-6"}, 1, "ambiguous"},
           {{"--kubeconfig", unreachable, "cordon", "x"}, 1, "cannot reach the API server"},
           {{"controller", "--kubeconfig", unreachable}, 1, "cannot reach the API server"},
       }) {
    const Outcome outcome = dray(each.arguments);
    EXPECT_EQ(outcome.status, each.status) << join(each.arguments, " ");
    EXPECT_THAT(outcome.err, HasSubstr(each.message)) << join(each.arguments, " ");
    EXPECT_EQ(outcome.out, "");
  }
}

}  // namespace
}  // namespace dray::test
