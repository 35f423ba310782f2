#include <csignal>

#include "cluster/scenario.h"
#include "os/clock.h"
#include "support/simulated_kubelet.h"

namespace dray::test {
namespace {

using api::Kind;

constexpr std::string_view eviction = "create pods/eviction";

TEST_P(Everywhere, ABudgetHoldsTheDrainAndIsNamed) {
  add_node("n1", gpus("n1", 1));
  run({});
  add_node("n2", gpus("n2", 1));
  set_budget(0);
  start_controller();
  const auto before = running();
  EXPECT_THAT(must_dray({"who", "GPU-n1-0"}), AllOf(HasSubstr("Deployment/app"), HasSubstr("app-budget (allows 0)")));
  EXPECT_THAT(must_dray({"drain", "GPU-n1-0", "--dry-run"}),
              AllOf(HasSubstr("pod ml/app-"), HasSubstr("ml/app-budget")));
  EXPECT_THAT(writes(), IsEmpty());

  must_dray({"cordon", "GPU-n1-0", "--reason", "Xid 79"});
  const Outcome held = dray({"drain", "GPU-n1-0", "--timeout", "2s"});
  EXPECT_EQ(held.status, 1);
  EXPECT_THAT(held.err, testing::ContainsRegex("1 pod to leave:\n  pod ml/app-[-a-z0-9]+ on n1/gpu-0: "
                                               "PodDisruptionBudget ml/app-budget allows 0 disruptions\n"));
  EXPECT_EQ(the_taint().status.condition("Blocked")->reason, "DisruptionBudget");
  EXPECT_EQ(running(), before);

  set_budget(1);
  must_dray({"drain", "GPU-n1-0", "--timeout", "30s"});
  EXPECT_TRUE(allocates({"n2/gpu-0"}));
  EXPECT_TRUE(eventually([&] { return events().contains("DeviceTaintEviction"); }));
  EXPECT_THAT(events(),
              testing::ContainsRegex("Pod +DeviceTaintEviction +Evicted because .*n1/gpu-0 .GPU-n1-0.*Xid 79"));
  EXPECT_EQ(count_writes("delete pods"), 0);

  must_dray({"uncordon", "GPU-n1-0"});
  EXPECT_THAT(snapshot().taints(), IsEmpty());
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(Everywhere, ASharedClaimsPodsAllLeaveAndNoneRejoins) {
  add_node("n1", gpus("n1", 1));
  run({.replicas = 3, .shared = true});
  publish(slice("n1", gpus("n1", 2)));
  patch("node/n1", R"({"spec": {"taints": [{"key": "theirs", "effect": "PreferNoSchedule"}]}})");
  start_controller();
  const auto before = running();

  must_dray({"drain", "GPU-n1-0", "--timeout", "30s"});
  ASSERT_TRUE(allocates({"n1/gpu-1"}));
  ASSERT_TRUE(eventually([&] { return running().size() == 3; }));
  for (const std::string& uid : running()) EXPECT_THAT(before, Not(Contains(uid)));
  EXPECT_EQ(count_writes(eviction), 3) << "a replacement that rejoined would have been evicted too";
  EXPECT_EQ(plane.kubectl({"get", "node/n1", "-o", "jsonpath={.spec.taints}"}).out,
            R"([{"effect":"PreferNoSchedule","key":"theirs"}])");
}

TEST_P(Everywhere, EvictionsOutliveAKilledControllerAndAMissingSlice) {
  add_node("n1", {partition("mig-0", "GPU-bad"), partition("mig-1", "GPU-bad")});
  run({.replicas = 2});
  set_budget(1);
  start_controller();
  const auto drain = start({"drain", "GPU-bad", "--timeout", "80s"});
  ASSERT_TRUE(eventually([&] { return allocated().size() == 1; }));  // The replacement has nowhere to go.

  controller->signal(SIGKILL);
  remove({Kind::Slice, {.name = "n1-slice-0"}});
  add_node("n2", gpus("n2", 2));
  start_controller();
  const Outcome outcome = drain->wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_TRUE(allocates({"n2/gpu-0", "n2/gpu-1"}));
  EXPECT_EQ(count_writes(eviction), 2);
}

TEST_P(Everywhere, RemovingTheTaintMidwayStopsTheEvictions) {
  add_node("n1", gpus("n1", 12));
  run({.replicas = 12});
  start_controller({"--kube-api-qps", "4", "--kube-api-burst", "1"});
  // The command waits for the taint's status, and on a busy machine may end only after the last eviction.
  const auto taint = start({"taint", "node/n1", "example.com/repair:NoExecute"});
  // By the controller's log, since reading a long audit log can take as long as all the evictions.
  ASSERT_TRUE(eventually([&] { return controller->so_far().err.contains("DeviceTaintEviction"); }));

  remove({Kind::DeviceTaint, the_taint().meta.ref()});
  const std::size_t so_far = count_writes(eviction);
  // Events are sent last, so by the time they are out, any eviction that was still queued would have been too.
  ASSERT_TRUE(eventually([&] { return traces().empty() && count_writes("create events") > so_far; }));
  EXPECT_LE(count_writes(eviction), so_far + 4) << "each of the controller's four workers may have had one on the wire";
  EXPECT_LT(count_writes(eviction), 12);
}

TEST_P(WithRules, APodThatGotItsGpuAsAnExtendedResourceIsSeenAndDrained) {
  patch("deviceclass/gpu", R"({"spec": {"extendedResourceName": "example.com/gpu"}})");
  add_node("n1", gpus("n1", 2));
  run({.name = "claims", .kind = "Pod"});
  plane.create(
      "{apiVersion: v1, kind: Pod, metadata: {name: limits, namespace: ml}, spec: {containers: [{name: main, image: "
      "none, "
      "resources: {limits: {example.com/gpu: 1}}}]}}");
  ASSERT_TRUE(eventually([&] { return running().size() == 2; }));
  start_controller();

  EXPECT_EQ(must_dray({"who", "node/n1", "-o", "name"}), "ml/claims\nml/limits\n");
  EXPECT_THAT(must_dray({"drain", "GPU-n1-0", "GPU-n1-1", "--force", "--dry-run"}),
              AllOf(testing::ContainsRegex("ml/claims .* would be evicted"),
                    testing::ContainsRegex("ml/limits .* would be evicted")));
  must_dray({"drain", "GPU-n1-0", "GPU-n1-1", "--force", "--timeout", "30s"});
  EXPECT_THAT(snapshot().pods(), IsEmpty());
  EXPECT_THAT(must(scrape("/metrics")), HasSubstr("dray_evictions_total{result=\"evicted\"} 2"));
}

TEST_P(Anywhere, LikeKubectlADrainCordonsButDestroysNothingUntilTold) {
  add_node("n1", {partition("a", "GPU-bad"), partition("b", "GPU-bad"), partition("c", "GPU-bad")});
  run({.name = "bare", .kind = "Pod"});
  run({.name = "scratch", .spec = "volumes: [{name: tmp, emptyDir: {}}]"});
  run({.name = "monitor", .kind = "DaemonSet", .request = "adminAccess: true"});
  run({.name = "daemon", .kind = "DaemonSet"});
  start_controller();
  EXPECT_THAT(must_dray({"who", "GPU-bad"}), testing::ContainsRegex("DaemonSet/monitor .*\\(admin\\)"));

  const Outcome refused = dray({"drain", "GPU-bad"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err,
              AllOf(HasSubstr("--force"), HasSubstr("--delete-emptydir-data"), HasSubstr("--ignore-daemonsets")));
  EXPECT_EQ(the_taint().spec.taint.effect, api::Effect::NoSchedule);
  EXPECT_THAT(running(), SizeIs(4));

  EXPECT_THAT(
      must_dray({"drain", "GPU-bad", "--force", "--delete-emptydir-data", "--ignore-daemonsets", "--timeout", "30s"}),
      HasSubstr("drained, except for 2 pods"));
  EXPECT_THAT(running(), SizeIs(2));
}

TEST_P(WithRules, ATolerationLetsAPodStayAndItsClockSurvivesARestart) {
  add_node("n1", gpus("n1", 2));
  run({.name = "timed", .request = "tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 8}]"});
  start_controller();
  must_dray({"taint", "node/n1", "example.com/repair:NoExecute"});
  const auto since = the_taint().status.evicting_since;
  run({.name = "diagnostics", .request = "tolerations: [{key: example.com/repair, operator: Exists}]"});
  controller->signal(SIGTERM);
  controller->wait();
  start_controller();

  ASSERT_TRUE(eventually([&] { return count_writes(eviction) > 0; }));
  EXPECT_GE(os::now(), since.value_or(Time::max() - 8s) + 8s);
  EXPECT_EQ(the_taint().status.evicting_since, since);
  ASSERT_TRUE(eventually([&] { return the_taint().status.pods_left == 1; }));
  EXPECT_EQ(the_taint().status.condition("Blocked")->reason, "Tolerates");
  EXPECT_THAT(must_dray({"who", "node/n1", "-o", "name"}), StartsWith("ml/diagnostics-"));
  EXPECT_EQ(the_taint().status.condition("Enforced")->reason, "Rule");
}

TEST_P(WithADeafScheduler, DevicesAreHiddenInsteadAndPodsDoNotGoRoundInCircles) {
  add_node("n1", gpus("n1", 1));
  start_controller();
  must_dray({"taint", "GPU-n1-0", "example.com/repair:NoExecute"});
  deploy({});
  ASSERT_TRUE(eventually([&] {
    const api::DeviceTaint taint = the_taint();
    return taint.status.condition("Enforced")->reason == "SchedulerIgnoresTaints" && taint.status.is("Drained");
  })) << events();
  EXPECT_LE(count_writes(eviction), 3);

  controller->signal(SIGTERM);
  controller->wait();
  start_controller();
  publish(slice("n1", gpus("n1", 2)));
  EXPECT_TRUE(allocates({"n1/gpu-1"}));
  must_dray({"taint", "GPU-n1-0", "example.com/repair-"});
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(Anywhere, APodStuckTerminatingIsNamedAndNeverForced) {
  add_node("n1", gpus("n1", 1));
  run({.labels = fmt::format("{}: 'true'", stuck_label)});
  start_controller();
  const Outcome outcome = dray({"drain", "GPU-n1-0", "--force", "--ignore-budgets-after", "0", "--timeout", "3s"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("n1/gpu-0: terminating"));
  EXPECT_EQ(count_writes(eviction), 1);
  EXPECT_EQ(count_writes("delete pods"), 0);
}

TEST_P(Anywhere, ABudgetIsIgnoredOnlyAfterTheGivenTime) {
  add_node("n1", gpus("n1", 1));
  run({});
  set_budget(0);
  start_controller();
  EXPECT_THAT(must_dray({"drain", "GPU-n1-0", "--ignore-budgets-after", "2s", "--timeout", "30s"}),
              HasSubstr("allows 0 disruptions"));
  EXPECT_EQ(count_writes("delete pods"), 1);
}

TEST_P(Anywhere, ARefusedDrainWithdrawsAnEarlierForce) {
  add_node("n1", gpus("n1", 1));
  run({.kind = "Pod"});
  set_budget(0);
  start_controller();
  EXPECT_EQ(dray({"drain", "GPU-n1-0", "--force", "--timeout", "1s"}).status, 1);
  EXPECT_THAT(dray({"drain", "GPU-n1-0"}).err, HasSubstr("--force"));
  EXPECT_EQ(the_taint().status.condition("Blocked")->reason, "NoController");
}

TEST_P(Anywhere, ADrainThatSomeoneCallsOffFails) {
  add_node("n1", gpus("n1", 1));
  run({});
  set_budget(0);
  start_controller();
  const auto drain = start({"drain", "GPU-n1-0"});
  ASSERT_TRUE(eventually([&] { return the_taint().status.is("Blocked"); }));
  must_dray({"uncordon", "GPU-n1-0"});
  EXPECT_EQ(drain->wait().status, 1);
  EXPECT_THAT(drain->so_far().err, HasSubstr("called off"));
}

}  // namespace
}  // namespace dray::test
