#include "plan/node/edits.h"
#include "support/property.h"
#include "unit/plan/rollout.h"

namespace dray::test {
namespace {

using api::Step;
using api::conditions::blocked;
using api::conditions::complete;

TEST(Upgrade, TakesIdleNodesFirstAndStopsThePluginLast) {
  Rollout cluster(2);
  cluster.add_workload("n0");
  cluster.run();
  EXPECT_EQ(cluster.condition(complete).reason, "Upgraded");
  EXPECT_THAT(cluster.history, ElementsAre("n1 stop exporter", "n1 stop plugin", "n1 replace", "n0 evict",
                                           "n0 stop exporter", "n0 stop plugin", "n0 replace"));
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());

  cluster.set_revision("newer");
  cluster.edit_spec([](auto& spec) { spec.max_parallel = 2; });
  cluster.run();
  EXPECT_THAT(cluster.history, SizeIs(7)) << "an upgrade that is complete has ended";
}

TEST(Upgrade, SkipsNodesThatAreUpToDateOrNotSelected) {
  Rollout cluster(3);
  for (const char* name : {"n0", "n1"})
    cluster.edit_node(name, [](api::Node& each) { each.meta.labels["zone"] = "a"; });
  cluster.edit_spec([](auto& spec) { spec.node_selector = {{"zone", "a"}}; });
  cluster.world.remove(api::Kind::Pod, "driver-n0");
  cluster.let_kubernetes_act();
  cluster.run();
  EXPECT_THAT(cluster.history, Each(StartsWith("n1")));
  EXPECT_EQ(cluster.condition(complete).message, "2 of 2 nodes up to date");
}

TEST(Upgrade, CountsOtherCordonsAgainstMaxUnavailableAndLeavesThem) {
  Rollout cluster(8);
  cluster.edit_spec(
      [](auto& spec) { std::tie(spec.max_parallel, spec.max_unavailable) = std::pair(0, api::NodeCount{25}); });
  for (const char* name : {"n0", "n1"}) cluster.edit_node(name, [](api::Node& each) { each.unschedulable = true; });
  cluster.run();
  EXPECT_EQ(cluster.upgrade().status.up_to_date, 2);
  EXPECT_THAT(cluster.condition(blocked).message,
              HasSubstr("2 of the 8 nodes are cordoned or not ready, and maxUnavailable is 2"));
  cluster.most_at_once = 0;
  cluster.edit_node("n1", [](api::Node& each) { each.unschedulable = false; });
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_EQ(cluster.most_at_once, 1);
  EXPECT_THAT(cluster.edited_nodes(), ElementsAre("n0"));
}

TEST(Upgrade, SharesTheControllersLimitWithTaints) {
  Rollout cluster(8);
  cluster.limit = {25};
  cluster.edit_spec(
      [](auto& spec) { std::tie(spec.max_parallel, spec.max_unavailable) = std::pair(0, api::NodeCount{100}); });
  cluster.world.put(device_taint("bad", {.node = "n7"}));
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_EQ(cluster.most_at_once, 2) << "n7, which is out already, and one more";
}

TEST(Upgrade, WaitsForRoomUnderThatLimitUnlessItIsOverridden) {
  Rollout cluster(2);
  cluster.limit = {25};
  cluster.world.put(device_taint("bad", {.node = "n1"}));
  cluster.run();
  EXPECT_EQ(cluster.upgrade().status.up_to_date, 1);
  EXPECT_THAT(cluster.condition(blocked).message, StartsWith("node n0 must wait: 4 of 4 cards"));
  cluster.edit_spec([](auto& spec) { spec.override_limit = true; });
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
}

TEST(Upgrade, NamesTheNodeThePodTheBudgetAndTheTimeWaited) {
  Rollout cluster(10);
  for (const auto& [name, each] : cluster.world.fleet.nodes()) cluster.add_workload(name);
  cluster.store(budget(0));
  cluster.run(200);
  EXPECT_EQ(cluster.condition(blocked).reason, "DisruptionBudget");
  EXPECT_EQ(
      cluster.condition(blocked).message,
      "node n0, in step Evict for 3m: pod ml/work-n0 (claim work-n0): PodDisruptionBudget ml/app allows 0 disruptions");
  cluster.world.now += 1h;
  cluster.run(5);
  const api::NodeProgress& halted = cluster.upgrade().status.nodes.at(0);
  EXPECT_EQ(std::tie(halted.failed, halted.pod, halted.budget), std::tuple(true, "ml/work-n0", "ml/app"));
  EXPECT_THAT(cluster.edited_nodes(), ElementsAre("n0"));
}

TEST(Upgrade, EvictsNobodyWhileSomethingElseWouldHoldTheDriver) {
  Rollout cluster(1);
  cluster.add_workload("n0");
  cluster.world.load(
      "{kind: Pod, metadata: {name: notebook, namespace: ml}, spec: {nodeName: n0, runtimeClassName: nvidia}}");
  cluster.run(30);
  EXPECT_THAT(cluster.condition(blocked).message,
              HasSubstr("would still hold the driver: pod ml/notebook (runtime class nvidia)"));
  EXPECT_THAT(cluster.history, IsEmpty());
  cluster.edit_spec([](auto& spec) { spec.drain.consent.ignore_other_holders = true; });
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
}

TEST(Upgrade, LetsChosenJobsFinish) {
  Rollout cluster(1);
  cluster.add_workload("n0");
  cluster.edit_spec([](auto& spec) { spec.wait_for_pods = "precious"; });
  cluster.world.load(
      "{kind: Pod, metadata: {name: job, namespace: ml, labels: {precious: 'yes'}}, spec: {nodeName: n0, "
      "restartPolicy: Never}}");
  cluster.run(30);
  EXPECT_EQ(cluster.upgrade().status.nodes.at(0).message, "waiting for pod ml/job to finish");
  EXPECT_THAT(cluster.history, IsEmpty());
  cluster.world.remove(api::Kind::Pod, "job");
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
}

TEST(Upgrade, HaltsOnABadDriverAndRollsBack) {
  Rollout cluster(3);
  cluster.edit_spec([](auto& spec) {
    spec.expect = "device.attributes['gpu.example.com'].version == 'new'";
    spec.timeouts.replace = 1min;
  });
  while (cluster.upgrade().status.up_to_date == 0) cluster.run(1);
  cluster.broken_revision = "new";
  cluster.run();
  EXPECT_EQ(cluster.condition(complete).reason, "Halted");
  EXPECT_THAT(cluster.condition(blocked).message,
              HasSubstr("timed out after 1m: waiting for pod ml/driver-n1 to be ready"));
  EXPECT_THAT(cluster.edited_nodes(), ElementsAre("n1"));
  EXPECT_EQ(cluster.upgrade().status.nodes.at(0).pod, "ml/driver-n1");

  cluster.history.clear();
  cluster.set_revision("old");
  cluster.run(30);
  EXPECT_THAT(cluster.history, IsEmpty()) << "it waits to be resumed";
  cluster.edit_spec([](auto& spec) { ++spec.attempt; });
  cluster.run();
  EXPECT_EQ(cluster.condition(complete).reason, "RolledBack");
  EXPECT_THAT(cluster.history, ElementsAre("n1 replace", "n0 stop exporter", "n0 stop plugin", "n0 replace"));
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

TEST(Upgrade, ValidatesTheNumberOfDevicesAndTheExpectation) {
  Rollout cluster(2);
  cluster.devices_found = 1;
  cluster.edit_spec([](auto& spec) { spec.expect = "device.attributes['gpu.example.com'].version == 'newer'"; });
  cluster.run(60);
  EXPECT_EQ(cluster.upgrade().status.nodes.at(0).message, "only 1 of the 2 devices of gpu.example.com are back");
  cluster.devices_found = 2;
  cluster.run(700);
  EXPECT_THAT(cluster.condition(blocked).message, HasSubstr("gpu.example.com/n0/gpu-0 fails the upgrade's --expect"));
  EXPECT_THAT(cluster.edited_nodes(), ElementsAre("n0"));
}

TEST(Upgrade, IsNotCompleteUntilTheLastNodeIsUncordoned) {
  Rollout cluster(1);
  while (
      api::operation_record_of(cluster.world.fleet.nodes().at("n0").meta).value_or(api::NodeOperationRecord{}).step !=
      Step::Uncordon)
    cluster.run(1);
  cluster.nodes_refuse_writes = true;
  cluster.run(2000);
  EXPECT_FALSE(cluster.condition(complete).holds);
  EXPECT_THAT(cluster.condition(blocked).message, AllOf(HasSubstr("in step Uncordon"), HasSubstr("503")));
  cluster.nodes_refuse_writes = false;
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

TEST(Upgrade, RefusesWhatItCannotDoSafely) {
  const auto message_after = [](const auto& spoil) {
    Rollout cluster(1);
    spoil(cluster);
    cluster.run(20);
    EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
    EXPECT_FALSE(cluster.condition(complete).holds);
    return cluster.condition(blocked).holds ? cluster.condition(blocked).message : cluster.condition(complete).message;
  };
  const auto with_daemon_set = [](const api::DaemonSet& changed) { return [=](Rollout& c) { c.store(changed); }; };
  EXPECT_THAT(message_after(with_daemon_set({{"ml", "driver"}})), HasSubstr("set it to OnDelete"));
  EXPECT_THAT(message_after(with_daemon_set({{"ml", "driver"}, true, "unrecorded"})),
              HasSubstr("to record the template"));
  EXPECT_THAT(message_after([](Rollout& c) { c.edit_spec([](auto& spec) { spec.daemon_set.name = "nope"; }); }),
              HasSubstr("no DaemonSet ml/nope"));
  EXPECT_THAT(message_after([](Rollout& c) { c.edit_spec([](auto& spec) { spec.expect = "device."; }); }),
              StartsWith("expect: "));
  EXPECT_THAT(message_after([](Rollout& c) { c.edit_spec([](auto& spec) { spec.node_selector = {{"zone", "z"}}; }); }),
              HasSubstr("no selected node"));
  EXPECT_THAT(message_after([](Rollout& c) { c.edit_spec([](auto& spec) { spec.drain.drivers = {"example.com"}; }); }),
              HasSubstr("did you mean gpu.example.com?"));
  EXPECT_THAT(message_after([](Rollout& c) {
                c.edit_node("n0", [](api::Node& each) { each.taints = {{"maint", "", api::Effect::NoSchedule}}; });
              }),
              HasSubstr("its taint maint:NoSchedule would keep DaemonSet"));
  EXPECT_THAT(message_after([](Rollout& c) {
                c.broken_revision = "new";
                c.world.remove(api::Kind::Pod, "driver-n0");
              }),
              HasSubstr("its driver's pod is not ready"));
  EXPECT_THAT(message_after([](Rollout& c) { c.edit_node("n0", [](api::Node& each) { each.ready = false; }); }),
              HasSubstr("not ready"));
  EXPECT_THAT(message_after([](Rollout& c) {
                c.edit_node("n0", [](api::Node& each) {
                  each.meta.labels["nvidia.com/gpu-driver-upgrade-state"] = "drain-required";
                });
              }),
              HasSubstr("gpu-operator is upgrading it"));
}

TEST(Upgrade, PausingStopsEvictionsAndTheClock) {
  Rollout cluster(2);
  for (const char* name : {"n0", "n1"}) cluster.add_workload(name);
  cluster.store(budget(0));
  cluster.run(10);
  cluster.edit_spec([](auto& spec) { spec.paused = true; });
  cluster.store(budget(5));
  cluster.run(10);
  cluster.world.now += 5h;
  cluster.run(10);
  EXPECT_THAT(cluster.history, IsEmpty());
  EXPECT_EQ(cluster.condition(complete).reason, "Paused");
  cluster.edit_spec([](auto& spec) { spec.paused = false; });
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
}

TEST(Upgrade, ACordonThatAPersonTakesOverOutlastsIt) {
  Rollout cluster(1);
  cluster.run(3);
  cluster.edit_node("n0", [](api::Node& each) { plan::cordon(each, "admin"); });
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_EQ(api::cordon_owner(cluster.world.fleet.nodes().at("n0")), "admin");
}

TEST(Upgrade, StandsBackWhenGpuOperatorStepsInAndStillTimesOut) {
  Rollout cluster(1);
  cluster.run(2);
  cluster.edit_node(
      "n0", [](api::Node& each) { each.meta.labels["nvidia.com/gpu-driver-upgrade-state"] = "cordon-required"; });
  cluster.run(2000);
  EXPECT_THAT(cluster.history, IsEmpty());
  EXPECT_THAT(cluster.condition(blocked).message, HasSubstr("timed out after 30m: gpu-operator"));
}

TEST(Upgrade, TwoNeverShareANode) {
  Rollout cluster(3);
  api::Upgrade rival = cluster.upgrade();
  rival.meta = {.name = "rival", .uid = "uid-rival"};
  cluster.store(rival);
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_THAT(cluster.history, SizeIs(9)) << "each node once";
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

TEST(Upgrade, RefusesAnExpectationThatCanNeverBeEvaluatedAndNoOther) {
  const auto touches_a_node = [](std::string_view expect) {
    Rollout cluster(1);
    cluster.edit_spec([&](auto& spec) { spec.expect = fmt::format("device.attributes['{}'].{}", driver, expect); });
    cluster.run(5);
    EXPECT_EQ(cluster.edited_nodes().empty(), cluster.condition(blocked).reason == "Invalid");
    return !cluster.edited_nodes().empty();
  };
  EXPECT_FALSE(touches_a_node("driverVersion == semver('580.65.06')"));
  EXPECT_FALSE(touches_a_node("version.isGreaterThan(semver('1.0.0'))"));
  EXPECT_TRUE(touches_a_node("version == 'new'"));
  EXPECT_TRUE(touches_a_node("driverVersion == semver('580.65.6')"));
}

TEST(Upgrade, RollsBackWhateverItsExpectation) {
  Rollout cluster(1);
  cluster.run_until("n0", Step::Resume);
  cluster.edit_spec([](auto& spec) { spec.expect = "semver('580.65.06').major() > 1"; });
  cluster.set_revision("old");
  cluster.run();
  EXPECT_EQ(cluster.condition(complete).reason, "RolledBack");
}

/// As if the controller had --repair-driver with the labels of DaemonSet "plugin".
void record_the_plugin(Rollout& cluster) {
  cluster.store(api::Inventory{{.name = "n0"}, {{.pool = {driver, "n0"}, .daemon_set = {"ml", "plugin"}}}});
}

TEST(Upgrade, RestartsAPluginThatNoLabelPausesOnceTheNewDriverIsReady) {
  Rollout cluster(1);
  cluster.store(api::DaemonSet{{.ns = "ml", .name = "plugin"}});
  record_the_plugin(cluster);
  cluster.run_until("n0", Step::Validate);
  EXPECT_THAT(cluster.history, ElementsAre("n0 stop exporter", "n0 replace", "restart plugin-n0"));
  EXPECT_TRUE(cluster.world.fleet.pods().at({"ml", "plugin-n0"}).ready);
}

TEST(Upgrade, KeepsTheDriversTaintsBeforeItStopsThePlugin) {
  Rollout cluster(1);
  record_the_plugin(cluster);
  cluster.driver_taints = {{"example.com/xid", "48", api::Effect::NoSchedule}};
  cluster.run(30);
  EXPECT_THAT(cluster.history, IsEmpty()) << "the DeviceTaint is not in force yet";
  cluster.world.settle();
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_THAT(cluster.driver_taints, IsEmpty());
  cluster.world.settle();
  EXPECT_THAT(cluster.world.offered("n0"), ElementsAre("gpu-1"));
}

TEST(Upgrade, WaitsForAnOperandWithAClaimOnlyWhileNoCardIsTainted) {
  Rollout cluster(1);
  api::Pod exporter = cluster.world.fleet.pods().at({"ml", "exporter-n0"});
  exporter.claims = {{.name = "all-cards"}};
  cluster.store(exporter);
  cluster.unschedulable_daemon = "exporter";
  cluster.run(60);
  EXPECT_EQ(cluster.upgrade().status.nodes.at(0).message, "waiting for DaemonSet ml/exporter to start a pod");
  cluster.store(api::Rule{{.name = "theirs"}, {.device = "gpu-1"}, {.key = "k", .effect = api::Effect::NoSchedule}});
  cluster.run(10);
  EXPECT_TRUE(cluster.condition(complete).holds);
}

/// k8s-driver-manager, in the new driver's pod, uncordons the node and resumes the operands.
void let_the_driver_manager_run(Rollout& cluster) {
  cluster.broken_revision = "new";
  cluster.run_until("n0", Step::ReplaceDriver);
  cluster.run(5);
  cluster.edit_node("n0", [](api::Node& each) {
    each.unschedulable = false;
    for (auto& label : each.meta.labels) label.second = "true";
  });
}

TEST(Upgrade, PutsBackTheCordonThatTheDriverManagerLiftsForItsOwner) {
  const auto owner_afterwards = [](const auto& cordon, bool is_aborted) -> std::string {
    Rollout cluster(1);
    cluster.edit_node("n0", cordon);
    let_the_driver_manager_run(cluster);
    if (is_aborted) cluster.edit_spec([](auto& spec) { spec.aborted = true; });
    cluster.run(5);
    cluster.broken_revision.clear();
    cluster.run();
    const api::Node& after = cluster.world.fleet.nodes().at("n0");
    EXPECT_FALSE(api::operation_record_of(after.meta));
    return after.unschedulable ? std::string(api::cordon_owner(after)) : "(open)";
  };
  for (const bool is_aborted : {false, true}) {
    EXPECT_EQ(owner_afterwards([](api::Node& each) { each.unschedulable = true; }, is_aborted), "");
    EXPECT_EQ(owner_afterwards([](api::Node& each) { plan::cordon(each, "admin"); }, is_aborted), "admin");
    EXPECT_EQ(owner_afterwards([](api::Node&) {}, is_aborted), "(open)");
  }
}

TEST(Upgrade, RestartsAPluginThatTheDriverManagerResumedBeforeTheDriverWasReady) {
  Rollout cluster(1);
  let_the_driver_manager_run(cluster);
  cluster.run(5);
  cluster.broken_revision.clear();
  cluster.run();
  EXPECT_THAT(cluster.history, ElementsAre("n0 stop exporter", "n0 stop plugin", "n0 replace", "restart plugin-n0"));
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

TEST(Upgrade, PausesAgainTheLabelsThatAreRestoredBeforeTheirPodsHaveStopped) {
  Rollout cluster(1);
  cluster.run_until("n0", Step::PausePlugin);
  cluster.edit_node("n0", [](api::Node& each) { each.meta.labels["nvidia.com/gpu.deploy.dra-driver"] = "true"; });
  cluster.let_kubernetes_act();
  cluster.let_kubernetes_act();
  cluster.run(60);
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

/// The controller is killed at any point and acts on outdated views, and pods land on nodes that are cordoned.
void inject_faults(Rollout& cluster, int nodes) {
  fleet::Fleet view = cluster.world.fleet.copy();
  for (int left = pick(150); left > 0; --left) {
    if (pick(3) > 0) view = cluster.world.fleet.copy();
    cluster.let_dray_act(view, static_cast<std::size_t>(pick(4)));
    if (pick(2) == 0) cluster.let_kubernetes_act();
    if (pick(25) == 0) cluster.add_workload(fmt::format("n{}", pick(nodes)));
  }
}

RC_GTEST_PROP(Upgrade, CompletesWithinItsLimitsWhateverHappensToTheController, ()) {
  const int nodes = 1 + pick(4);
  const auto max_parallel = static_cast<std::size_t>(pick(3)) + 1;
  Rollout cluster(nodes);
  const api::NodeCount max_unavailable{static_cast<std::size_t>(pick(100)) + 1};
  cluster.edit_spec(
      [&](auto& spec) { std::tie(spec.max_parallel, spec.max_unavailable) = std::tie(max_parallel, max_unavailable); });
  inject_faults(cluster, nodes);
  cluster.run();
  RC_ASSERT(cluster.violations == std::vector<std::string>{});
  RC_ASSERT(cluster.condition(complete).holds);
  RC_ASSERT(cluster.most_at_once <= std::min(max_parallel, max_unavailable.of(static_cast<std::size_t>(nodes))));
  RC_ASSERT(cluster.edited_nodes().empty());
}

RC_GTEST_PROP(Upgrade, AbortingOrDeletingItAtAnyPointLeavesNothingBehind, (bool deletes)) {
  Rollout cluster(3);
  cluster.edit_spec([](auto& spec) { spec.max_parallel = 2; });
  inject_faults(cluster, 3);
  deletes ? cluster.world.remove(api::Kind::Upgrade, "u") : cluster.edit_spec([](auto& spec) { spec.aborted = true; });
  cluster.history.clear();
  cluster.run(5);
  RC_ASSERT(cluster.edited_nodes().empty());
  RC_ASSERT(cluster.history.empty());
}

}  // namespace
}  // namespace dray::test
