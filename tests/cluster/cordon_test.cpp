#include <csignal>

#include "cluster/scenario.h"
#include "os/clock.h"

namespace dray::test {
namespace {

using api::Kind;

TEST_P(Everywhere, ACordonedGpuIsNeverAllocatedUntilItIsUncordoned) {
  add_node("n1", gpus("n1", 3));
  start_controller();
  must_dray({"cordon", "gpu-N1-0", "--reason", "Xid 79"});
  deploy({.replicas = 4});
  ASSERT_TRUE(allocates({"n1/gpu-1", "n1/gpu-2"}));

  // The slice comes back with one more GPU. Once a waiting pod has that, the scheduler has seen the bad one too.
  remove({Kind::Slice, {.name = "n1-slice-0"}});
  publish(slice("n1", gpus("n1", 4)));
  ASSERT_TRUE(allocates({"n1/gpu-1", "n1/gpu-2", "n1/gpu-3"}));

  EXPECT_THAT(must_dray({"uncordon", "n1/gpu-0"}), HasSubstr("uncordoned"));
  EXPECT_THAT(traces(), IsEmpty());
  // Unless it is woken, a waiting pod is tried again only after five minutes.
  EXPECT_TRUE(allocates({"n1/gpu-0", "n1/gpu-1", "n1/gpu-2", "n1/gpu-3"}, 20s));
}

TEST_P(Everywhere, OneOfEightGpusIsCordonedUnderItsPod) {
  add_node("n1", gpus("n1", 8));
  start_controller();
  run({.name = "tenant"});
  const std::string taken = allocated().at(0);
  const auto tenant = running();
  const std::string before = plane.kubectl({"get", "resourceslices", "-o", "yaml"}).out;

  EXPECT_THAT(must_dray({"cordon", taken}), HasSubstr("keeps running"));
  run({.replicas = 7});
  EXPECT_THAT(running(), Contains(*tenant.begin()));
  EXPECT_THAT(must_dray({"cordon", taken}), HasSubstr("already cordoned"));

  must_dray({"uncordon", taken});
  EXPECT_EQ(plane.kubectl({"get", "resourceslices", "-o", "yaml"}).out, before);
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
}

TEST_P(Everywhere, TheTaintFollowsTheCardAndItsPartitionsWhileTheControllerIsDown) {
  add_node("n1", {gpu("gpu-0", "GPU-bad"), gpu("gpu-1", "GPU-good")});
  start_controller();
  must_dray({"cordon", "GPU-bad"});
  const auto enforced = traces();
  const std::string overlay =
      plane.kubectl({"get", "resourceslices", "-l", "app.kubernetes.io/managed-by=dray", "-o", "yaml"}).out;
  remove({Kind::Slice, {.name = "n1-slice-0"}});
  ASSERT_TRUE(eventually([&] {
    return traces() != enforced ||
           plane.kubectl({"get", "resourceslices", "-l", "app.kubernetes.io/managed-by=dray", "-o", "yaml"}).out !=
               overlay;
  }));
  controller->signal(SIGTERM);
  ASSERT_EQ(controller->wait().status, 0);

  publish(slice("n1",
                {gpu("gpu-0", "GPU-good"), partition("gpu-1-mig-0", "GPU-bad"), partition("gpu-1-mig-1", "GPU-bad")}));
  deploy({.replicas = 3});
  ASSERT_TRUE(eventually([&] { return events().contains("FailedScheduling"); }));
  start_controller();
  EXPECT_TRUE(allocates({"n1/gpu-0"}));
  EXPECT_EQ(must_dray({"get", "--state", "Cordoned", "-o", "name"}),
            "gpu.example.com/n1/gpu-1-mig-0\ngpu.example.com/n1/gpu-1-mig-1\n");
}

TEST_P(Everywhere, WithoutAControllerCordonSaysSoAndUncordonStillWorks) {
  is_admin = true;
  add_node("n1", gpus("n1", 1));
  const Outcome alone = dray({"cordon", "GPU-n1-0"});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.err, AllOf(HasSubstr("NOT in force"), HasSubstr("dray controller")));

  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  controller->signal(SIGTERM);
  controller->wait();
  deploy({});
  ASSERT_TRUE(eventually([&] { return events().contains("FailedScheduling"); }));
  must_dray({"uncordon", "GPU-n1-0"});
  EXPECT_THAT(traces(), IsEmpty());
  EXPECT_TRUE(allocates({"n1/gpu-0"}, 20s));
}

TEST_P(Everywhere, CleanupRemovesAllThatDrayMade) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  must_dray({"taint", "node/n1", "example.com/repair=7:NoSchedule"});
  EXPECT_THAT(must_dray({"uncordon", "GPU-n1-0"}),
              AllOf(HasSubstr("still tainted"), HasSubstr("example.com/repair=7")));
  controller->signal(SIGTERM);
  controller->wait();

  const auto before = writes();
  EXPECT_THAT(must_dray({"cleanup", "--dry-run=server"}), HasSubstr("would remove DeviceTaint/repair-n1-"));
  EXPECT_EQ(writes(), before);
  EXPECT_THAT(dray({"taint", "GPU-n1-0", "example.com/repair-"}).err,
              HasSubstr("covers more than the target (node=n1)"));
  must_dray({"cleanup"});
  EXPECT_THAT(traces(), IsEmpty());
  EXPECT_THAT(snapshot().taints(), IsEmpty());
  run({.replicas = 2});
}

TEST_P(WithOverlays, APoolOfSeveralSlicesIsCopiedWhole) {
  add_node("n1", {});
  publish(slice("n1", {gpu("a", "A"), gpu("b", "B")}, 0, 2));
  publish(slice("n1", {gpu("c", "C")}, 1, 2));
  start_controller();
  must_dray({"cordon", "B"});
  deploy({.replicas = 3});
  ASSERT_TRUE(allocates({"n1/a", "n1/c"}));
  EXPECT_THAT(plane.kubectl({"get", "resourceslices", "--field-selector", "spec.nodeName=n1", "-o", "name"}).out,
              Not(HasSubstr("dray")));
  must_dray({"uncordon", "B"});
  EXPECT_TRUE(allocates({"n1/a", "n1/b", "n1/c"}, 20s));
}

TEST_P(WithOverlays, AFightOverAnOverlayIsReported) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  ASSERT_TRUE(eventually([&] {
    for (const std::string& name : traces()) remove({Kind::Slice, {.name = name}});
    return the_taint().status.condition("Enforced")->message.contains("keeps deleting");
  }));
  EXPECT_TRUE(eventually([&] { return the_taint().status.is("Enforced"); }));
}

TEST_P(WithOverlays, APoolWithoutANodeIsReported) {
  api::Slice network = slice("fabric", gpus("fabric", 1));
  network.spec.node_selection = api::NodeSelection::Other;
  network.spec.node = {};
  network.spec.rest = {R"({"allNodes":true})"};
  publish(network);
  start_controller();
  const Outcome outcome = dray({"cordon", "GPU-fabric-0"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot be overlaid"));
}

TEST_P(WithRules, AnotherPartysRuleIsNamedAndKept) {
  add_node("n1", gpus("n1", 2));
  plane.create(
      "{apiVersion: resource.k8s.io/v1alpha3, kind: DeviceTaintRule, metadata: {name: theirs}, spec: {deviceSelector: "
      "{device: gpu-0}, taint: {key: example.com/theirs, effect: NoSchedule}}}");
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  EXPECT_THAT(must_dray({"uncordon", "GPU-n1-0"}), HasSubstr("still tainted by DeviceTaintRule/theirs"));
  must_dray({"cleanup"});
  EXPECT_THAT(snapshot().rules(), SizeIs(1));
}

TEST_P(Anywhere, TooManyTaintsAreBlockedUntilOverridden) {
  add_node("n1", gpus("n1", 2));
  add_node("n2", gpus("n2", 2));
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  EXPECT_THAT(dray({"cordon", "GPU-n2-0", "--dry-run"}).err, HasSubstr("would block"));
  const Outcome blocked = dray({"cordon", "GPU-n2-0"});
  EXPECT_EQ(blocked.status, 1);
  EXPECT_THAT(blocked.err, AllOf(HasSubstr("2 of 4 cards"), HasSubstr("--override-limit")));
  EXPECT_THAT(traces(), SizeIs(1));
  must_dray({"cordon", "GPU-n2-0", "--override-limit"});
  EXPECT_THAT(traces(), SizeIs(2));
}

TEST_P(Anywhere, ATaintRecordsWhoWhyAndWhenAndExpires) {
  add_node("n1", gpus("n1", 1));
  start_controller();
  must_dray({"cordon", "GPU-n1-0", "--reason", "burn-in", "--expires-in", "4s"});
  EXPECT_THAT(must_dray({"describe", "GPU-n1-0"}),
              testing::ContainsRegex("Reason: +burn-in\n +Requested by: +[^ ]*dray[^ ]* at 2"));
  run({});
  EXPECT_GE(os::now(), the_taint().spec.expires_at);
  EXPECT_TRUE(
      eventually([&] { return traces().empty() && the_taint().status.condition("Enforced")->reason == "Expired"; }));
  must_dray({"cordon", "GPU-n1-0"});
  EXPECT_FALSE(the_taint().spec.expires_at);
}

TEST_P(Anywhere, AnEmptySelectorIsRefusedWithThePodsAtRiskAndNoWrites) {
  add_node("n1", gpus("n1", 3));
  run({.replicas = 2, .shared = true});
  run({.ns = "web", .replicas = 2});
  start_controller();
  for (const auto& arguments :
       std::vector<std::vector<std::string>>{{"taint", "", "k:NoExecute"}, {"taint", "k:NoExecute"}, {"drain", ""}}) {
    const Outcome refused = dray(arguments);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, AllOf(HasSubstr("4 pods at risk"), HasSubstr("pod ml/app-"), HasSubstr("pod web/app-")));
  }
  for (const char* selector : {"{}", "{all: false}", "{ids: []}", "{node: ''}", "{all: true, node: n1}"}) {
    const Outcome refused = plane.kubectl(
        {"create", "-f", "-"}, fmt::format("---\n{{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {{name: "
                                           "t}}, spec: {{selector: {}, taint: {{key: k, effect: NoExecute}}}}}}",
                                           selector));
    EXPECT_THAT(refused.err, HasSubstr("spec.selector")) << selector;
  }
  EXPECT_EQ(dray({"cordon", "GPU-n1"}).status, 1);
  EXPECT_EQ(dray({"cordon", "GPU-n9"}).status, 1);
  EXPECT_THAT(writes(), IsEmpty());
  EXPECT_THAT(running(), SizeIs(4));
}

}  // namespace
}  // namespace dray::test
