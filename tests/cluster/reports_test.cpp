// The reading commands, live.

#include <csignal>

#include "base/text.h"
#include "cluster/scenario.h"

namespace dray::test {
namespace {

using api::Kind;

TEST_P(Everywhere, WhyAndSummaryExplainAPendingPodLiveAndFromADump) {
  add_node("n1", gpus("n1", 2));
  run({});
  start_controller();
  must_dray({"cordon", "GPU-n1-1", "--reason", "Xid 79"});
  deploy({.name = "late", .kind = "Pod"});
  ASSERT_TRUE(
      eventually([&] { return must_dray({"why", "pod/late", "-n", "ml"}).contains("cannot allocate all claims"); }));
  const std::string live = must_dray({"why", "pod/late", "-n", "ml"});
  EXPECT_THAT(live, testing::ContainsRegex("2 in class → 1 untainted .DeviceTaint/.*. → 0 free .ml 1."));
  EXPECT_THAT(must_dray({"summary", "--no-headers"}), testing::MatchesRegex("gpu.example.com +2 +1 +1 +0 +0 +0\n"));
  EXPECT_THAT(must_dray({"doctor"}), HasSubstr("0 faults, 0 warnings"));

  Scratch files;
  controller->signal(SIGTERM);
  controller->wait();
  const std::string dump = files.write("dump.json", must_dray({"dump"}));
  EXPECT_EQ(must_dray({"why", "pod/late", "--from", dump}), live);
  EXPECT_THAT(dray({"doctor"}).out, StartsWith("Fault   NoController"));
  EXPECT_THAT(dray({"doctor", "--from", dump}).out, StartsWith("Fault   NoController"));
}

TEST_P(Anywhere, DoctorTellsAWipedPoolFromAnEmptyOneAndUsersStayKnown) {
  add_node("n1", gpus("n1", 2));
  run({});
  remove({Kind::Slice, {.name = "n1-slice-0"}});
  const Outcome wiped = dray({"doctor"});
  EXPECT_EQ(wiped.status, 1);
  EXPECT_THAT(wiped.out, StartsWith("Fault   PoolMissing   pool gpu.example.com/n1"));
  EXPECT_THAT(wiped.out, HasSubstr("if kubelet has just restarted, wait a minute"));
  EXPECT_THAT(must_dray({"who", "n1/gpu-0"}), HasSubstr("Deployment/app"));
  EXPECT_THAT(dray({"who", "GPU-n1-0"}).err, HasSubstr("It may be n1/gpu-0, whose ID is unknown"));
  publish(slice("n1", {}));
  EXPECT_THAT(dray({"doctor"}).out,
              AllOf(HasSubstr("PoolEmpty"), HasSubstr("DeviceGone"), Not(HasSubstr("PoolMissing"))));
  publish(slice("n1", gpus("n1", 2)));
  EXPECT_EQ(dray({"doctor"}).status, 0);
}

TEST_P(Anywhere, WatchPrintsEachChangeOnceAndEndsWithItsReader) {
  add_node("n1", gpus("n1", 2));
  const auto watch = start({"get", "-w", "--no-headers"});
  const auto prints = [&](std::string_view text) {
    return eventually([&] { return watch->so_far().out.contains(text); });
  };
  ASSERT_TRUE(prints("gpu-1"));
  run({.kind = "Pod"});
  ASSERT_TRUE(prints("ml/app"));
  publish(slice("n1", gpus("n1", 1)));
  ASSERT_TRUE(prints("Gone"));
  const std::string out = watch->so_far().out;
  EXPECT_THAT(split(trim(out), '\n'),
              ElementsAre(HasSubstr("Free"), HasSubstr("Free"), HasSubstr("InUse"), HasSubstr("Gone")));

  const Outcome piped = Process({"/bin/bash", "-c", "set -o pipefail; '" DRAY_PROGRAM "' get -w | head -1"},
                                {{"KUBECONFIG", plane.file("kubeconfig")}})
                            .wait(20s);
  EXPECT_EQ(piped.status, 0);
  EXPECT_EQ(piped.err, "");
}

TEST_P(Anywhere, AUserOfOneNamespaceGetsWhatCanBeKnown) {
  add_node("n1", gpus("n1", 3));
  run({.kind = "Pod"});
  run({.name = "site", .ns = "web"});
  deploy({.name = "late", .kind = "Pod", .request = "count: 2"});
  plane.create(
      "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant, namespace: ml}, rules: "
      "[{apiGroups: ['*'], resources: ['*'], verbs: [get, list, watch]}]}");
  ASSERT_EQ(plane.kubectl({"create", "rolebinding", "tenant", "-n", "ml", "--role=tenant", "--user=tenant"}).status, 0);
  const auto as_tenant = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--as", "tenant", "-n", "ml"});
    return dray(std::move(arguments));
  };
  ASSERT_TRUE(eventually([&] { return as_tenant({"get"}).out.contains("ml/app"); }));
  EXPECT_THAT(as_tenant({"get"}).err,
              AllOf(HasSubstr("partial view"), HasSubstr("only the devices of your own claims")));
  EXPECT_THAT(as_tenant({"why", "pod/late"}).out, HasSubstr("cannot tell"));
  EXPECT_EQ(as_tenant({"doctor"}).status, 1);

  ASSERT_EQ(plane
                .kubectl({"create", "clusterrole", "inventory", "--verb=list",
                          "--resource=resourceslices,deviceclasses,nodes,devicetaints"})
                .status,
            0);
  ASSERT_EQ(
      plane.kubectl({"create", "clusterrolebinding", "inventory", "--clusterrole=inventory", "--user=tenant"}).status,
      0);
  ASSERT_TRUE(eventually([&] { return as_tenant({"summary"}).status == 0; }));
  EXPECT_THAT(as_tenant({"summary", "--no-headers"}).out,
              testing::MatchesRegex("gpu.example.com +3 +1 +0 +0 +2 +[?] +[?]\n"));
  EXPECT_THAT(as_tenant({"why", "pod/late"}).out, AllOf(HasSubstr("cannot tell"), HasSubstr("3 in class")));
  EXPECT_THAT(as_tenant({"map"}).out, StartsWith("n1 #??"));
}

TEST_P(Anywhere, KubectlRunsAndCompletesThePlugin) {
  add_node("n1", gpus("n1", 2));
  const auto kubectl = [&](std::string_view arguments) {
    const std::string line =
        fmt::format("PATH=$(dirname '{}'):$PATH '{}' {}", DRAY_PROGRAM, plane.file("bin/kubectl"), arguments);
    return Process({"/bin/bash", "-c", line}, {{"KUBECONFIG", plane.file("kubeconfig")}}).wait().out;
  };
  EXPECT_EQ(kubectl("dray get n1/gpu-1 -o name"), "gpu.example.com/n1/gpu-1\n");
  EXPECT_THAT(kubectl("__complete dray cordon GPU-n1-"), StartsWith("GPU-n1-0\tn1/gpu-0\nGPU-n1-1\tn1/gpu-1\n:4"));
}

}  // namespace
}  // namespace dray::test
