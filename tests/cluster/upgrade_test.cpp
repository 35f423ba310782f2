// DriverUpgrade, with the real DaemonSet and disruption controllers.

#include <csignal>
#include <mutex>

#include "base/lookup.h"
#include "cluster/upgrades.h"
#include "fleet/fleet.h"
#include "kube/watch.h"
#include "kube/write.h"
#include "os/clock.h"
#include "support/simulated_kubelet.h"

namespace dray::test {
namespace {

using api::Kind;

/// Follows pods and nodes in the server's own order of events.
class Witness {
 public:
  explicit Witness(kube::Client& client) {
    for (const Kind kind : {Kind::Pod, Kind::Node}) {
      threads_.emplace_back([this, &client, kind](const std::stop_token& stop) {
        kube::watch(
            client, kind,
            {.on_update = [this](api::Update update) { see(std::move(update)); }, .on_health = [](const auto&) {}}, {},
            stop);
      });
    }
  }

  struct Account {
    std::size_t most_cordoned = 0;
    std::set<std::string> replaced;
    /// Nodes whose driver or plugin began to stop while a device pod was there.
    std::set<std::string> pulled_away;
  };

  Account account() {
    const std::scoped_lock lock(mutex_);
    return account_;
  }

 private:
  void see(api::Update update) {
    const std::scoped_lock lock(mutex_);
    const auto* pod = std::get_if<api::Pod>(std::get_if<api::Object>(&update));
    if (pod && pod->meta.deleting && (is_of(*pod, "driver") || is_of(*pod, "plugin"))) {
      if (is_of(*pod, "driver")) account_.replaced.insert(pod->node);
      if (std::ranges::any_of(seen_.pods_on(pod->node), [](const api::Pod* each) { return !each->claims.empty(); }))
        account_.pulled_away.insert(pod->node);
    }
    seen_.apply({std::move(update)});
    const auto cordoned =
        std::ranges::count_if(seen_.nodes(), [](const auto& entry) { return entry.second.unschedulable; });
    account_.most_cordoned = std::max(account_.most_cordoned, static_cast<std::size_t>(cordoned));
  }

  std::mutex mutex_;
  fleet::Fleet seen_;
  Account account_;
  std::vector<std::jthread> threads_;
};

INSTANTIATE_TEST_SUITE_P(Upgrades134, Upgrades, testing::Values(plain_134));

TEST_P(Upgrades, TenNodesRollWithinTheLimitsAndOnlyDevicePodsMove) {
  add_nodes(10);
  run({.replicas = 8});
  set_budget(1);
  plane.create(
      "{apiVersion: apps/v1, kind: Deployment, metadata: {name: cpu, namespace: web}, spec: {replicas: 10, selector: "
      "{matchLabels: {app: cpu}}, "
      "template: {metadata: {labels: {app: cpu}}, spec: {containers: [{name: main, image: none}]}}}}");
  const auto cpu_pods = [&] {
    return plane.kubectl({"get", "pods", "-n", "web", "--field-selector=status.phase=Running", "-o", "name"}).out;
  };
  ASSERT_TRUE(eventually([&] { return std::ranges::count(cpu_pods(), '\n') == 10; }));
  const std::string before = cpu_pods();
  set_driver("2");
  EXPECT_THAT(upgrade({"--dry-run"}).out,
              AllOf(StartsWith("would upgrade 10 of 10 nodes"), HasSubstr("would evict pod ml/app-"),
                    HasSubstr("would pause ml/exporter, ml/plugin")));
  EXPECT_THAT(writes(), IsEmpty());

  start_controller({"--max-unavailable", "30%"});
  Witness witness(plane.client());
  const Outcome rolled =
      upgrade({"--max-parallel", "4", "--expect", "device.attributes['gpu.example.com'].version == '2'", "--wait"});
  ASSERT_EQ(rolled.status, 0) << rolled;
  EXPECT_EQ(versions(), "2 2 2 2 2 2 2 2 2 2");
  EXPECT_EQ(witness.account().most_cordoned, 3) << "25% of 10, rounded up";
  EXPECT_THAT(witness.account().replaced, SizeIs(10));
  EXPECT_THAT(witness.account().pulled_away, IsEmpty());
  EXPECT_EQ(count_writes("delete pods"), 10) << "only the drivers'";
  EXPECT_EQ(cpu_pods(), before);
  EXPECT_THAT(marked_nodes(), IsEmpty());
  EXPECT_EQ(plane.kubectl({"wait", "driverupgrade/u", "--for=condition=Complete", "--timeout=0"}).status, 0);
  EXPECT_TRUE(
      eventually([&] { return scrape("/metrics").value_or("").contains(R"(dray_upgrades{state="complete"} 1)"); }));
  EXPECT_THAT(events(), AllOf(HasSubstr("DriverUpgradeEviction"), HasSubstr("NodeUpgraded")));
}

TEST_P(Upgrades, ItCompletesThoughTheControllerIsKilledAfterEachStep) {
  add_nodes(2);
  run({.replicas = 2});
  // An operand that needs the plugin to release its claim.
  run({.name = "monitor",
       .replicas = 2,
       .kind = "DaemonSet",
       .request = "adminAccess: true",
       .spec = "nodeSelector: {nvidia.com/gpu.deploy.dcgm: 'true'}"});
  set_driver("2");
  Witness witness(plane.client());
  EXPECT_THAT(upgrade({"--wait-for-pods", "job"}).err, HasSubstr("no controller is acting on it"));

  const auto position = [&] {
    const auto nodes = all<api::Node>(plane.client());
    const auto record = api::operation_record_of(nodes.at(0).meta) ? api::operation_record_of(nodes.at(0).meta)
                                                                   : api::operation_record_of(nodes.at(1).meta);
    return record ? record->step : api::Step::Cordon;
  };
  const auto is_complete = [&] { return all<api::Upgrade>(plane.client()).at(0).status.is(api::conditions::complete); };
  std::set<api::Step> killed_in;
  for (const auto deadline = os::Steady::now() + 4min; !is_complete();) {
    const api::Step before = position();
    controller = start({"controller", "--leader-elect=false"});
    while (position() == before && !is_complete()) ASSERT_LT(os::Steady::now(), deadline);
    controller->signal(SIGKILL);
    controller->wait();
    killed_in.insert(position());
  }
  using enum api::Step;
  EXPECT_EQ(killed_in, (std::set{Cordon, WaitForPods, Evict, PauseOperands, PausePlugin, ReplaceDriver, Resume,
                                 Validate, Uncordon}));
  EXPECT_EQ(versions(), "2 2");
  EXPECT_EQ(witness.account().most_cordoned, 1);
  EXPECT_THAT(witness.account().pulled_away, IsEmpty());
  EXPECT_THAT(marked_nodes(), IsEmpty());
}

TEST_P(Upgrades, ABadDriverHaltsItAndRevertingRollsBack) {
  add_nodes(2);
  start_controller();
  set_driver("2", true);
  const Outcome halted = upgrade({"--step-timeout", "replace=8s", "--wait"});
  EXPECT_EQ(halted.status, 1);
  EXPECT_THAT(halted.err, AllOf(HasSubstr("node n0, in step ReplaceDriver"), HasSubstr("dray upgrade resume u")));
  EXPECT_EQ(versions(), "2 1");
  EXPECT_THAT(marked_nodes(), ElementsAre("n0"));
  EXPECT_THAT(dray({"uncordon", "node/n0"}).err, HasSubstr("DriverUpgrade u is upgrading"));

  ASSERT_EQ(plane.kubectl({"rollout", "undo", "-n", "ml", "daemonset/driver"}).status, 0);
  EXPECT_THAT(must_dray({"upgrade", "resume", "u", "--wait"}), HasSubstr("RolledBack"));
  EXPECT_EQ(versions(), "1 1");
  EXPECT_THAT(marked_nodes(), IsEmpty());
}

TEST_P(Upgrades, StatusNamesTheBudgetAndEachWayOutRestoresTheNode) {
  add_nodes(1);
  run({});
  set_budget(0);
  set_driver("2");
  start_controller();
  const auto stall = [&] {
    std::ignore = plane.kubectl({"delete", "driverupgrades", "--all"});
    ASSERT_EQ(upgrade().status, 0);
    ASSERT_TRUE(status_shows("Blocked: node n0, in step Evict"));
  };
  stall();
  EXPECT_THAT(must_dray({"upgrade", "status"}),
              testing::ContainsRegex("n0 +Evict +[0-9]+s +ml/app-[a-z0-9-]+ +ml/app-budget "));
  EXPECT_THAT(upgrade().err, HasSubstr("exists"));
  must_dray({"upgrade", "pause", "u"});
  EXPECT_TRUE(status_shows("Paused"));
  must_dray({"upgrade", "abort", "u"});
  EXPECT_THAT(marked_nodes(), IsEmpty());
  EXPECT_TRUE(status_shows("Aborted"));

  stall();
  remove({Kind::Upgrade, {.name = "u"}});
  EXPECT_TRUE(eventually([&] { return marked_nodes().empty(); }));

  stall();
  controller->signal(SIGTERM);
  controller->wait();
  EXPECT_THAT(must_dray({"cleanup"}), HasSubstr("restored node/n0"));
  EXPECT_THAT(marked_nodes(), IsEmpty());
  EXPECT_EQ(versions(), "1");
}

TEST_P(Upgrades, AnAbortWithoutAControllerRestoresTheNodeAndShowsAsAborted) {
  add_nodes(1);
  run({});
  set_budget(0);
  set_driver("2");
  start_controller();
  ASSERT_EQ(upgrade().status, 0);
  ASSERT_TRUE(status_shows("Blocked: node n0, in step Evict"));
  controller->signal(SIGTERM);
  controller->wait();
  must_dray({"upgrade", "abort", "u"});
  EXPECT_THAT(marked_nodes(), IsEmpty());
  EXPECT_THAT(must_dray({"upgrade", "status"}), AllOf(HasSubstr("Aborted"), Not(HasSubstr("Blocked"))));
}

TEST_P(Upgrades, ItIsNotDoneWhileTheLastWriteFails) {
  add_nodes(1);
  set_driver("2");
  start_controller();
  plane.create(R"yaml(
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: stay-cordoned}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}]},
  validations: [{expression: "has(object.spec.unschedulable)"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: stay-cordoned},
 spec: {policyName: stay-cordoned, validationActions: [Deny]}})yaml");
  ASSERT_EQ(upgrade().status, 0);
  ASSERT_TRUE(status_shows("Blocked: node n0, in step Uncordon"));
  EXPECT_THAT(must_dray({"upgrade", "status", "u"}), HasSubstr("0 of 1 node up to date"));
  ASSERT_EQ(plane.kubectl({"delete", "validatingadmissionpolicybinding", "stay-cordoned"}).status, 0);
  must_dray({"upgrade", "status", "u", "-w"});
  EXPECT_THAT(marked_nodes(), IsEmpty());
}

TEST_P(Upgrades, ADriverIsNotDeletedUnderAPodThatTheControllerHasNotSeenYet) {
  add_nodes(1);
  constexpr std::size_t daemon_sets = 3;
  ASSERT_TRUE(eventually([&] { return all<api::Pod>(plane.client()).size() == daemon_sets; }));
  api::RemoveDriver remove_driver{.node = "n0", .may_use_device = fleet::is_relevant};
  for (const api::Pod& each : all<api::Pod>(plane.client())) {
    remove_driver.known.insert(each.meta.uid);
    if (is_of(each, "driver")) remove_driver.pod = each.meta;
  }

  run({});
  EXPECT_THAT(error_of(kube::perform(plane.client(), remove_driver)),
              testing::ContainsRegex("pod ml/app-[a-z0-9-]+ has just come to node n0"));
  remove_driver.known.merge(running());
  must(kube::perform(plane.client(), remove_driver));
}

TEST_P(Upgrades, ARollingUpdateIsRefusedWithTheReason) {
  add_nodes(1);
  patch("daemonset/driver", R"({"spec": {"updateStrategy": {"type": "RollingUpdate"}}})");
  EXPECT_THAT(upgrade().err, HasSubstr("set it to OnDelete"));
  EXPECT_THAT(writes(), IsEmpty());
  start_controller();
  plane.create(
      "{apiVersion: dray.dev/v1alpha1, kind: DriverUpgrade, metadata: {name: u}, spec: {daemonSet: {namespace: ml, "
      "name: driver}, nodeSelector: {}, maxUnavailable: 2}}");
  EXPECT_TRUE(status_shows("Blocked: DaemonSet ml/driver has the update strategy RollingUpdate"));
  EXPECT_THAT(
      plane.kubectl({"patch", "driverupgrade/u", "--type=merge", "-p", R"({"spec": {"maxUnavailable": "0%"}})"}).err,
      HasSubstr("from 1% to 100%"));
}

TEST_P(Upgrades, AnExpectationThatCanNeverBeEvaluatedIsRefusedBeforeAnyNodeIsTouched) {
  add_nodes(1);
  set_driver("2");
  start_controller();
  const Outcome refused = upgrade({"--expect", "device.attributes['gpu.example.com'].v == semver('580.65.06')"});
  EXPECT_EQ(refused.status, 1);
  ASSERT_THAT(refused.err, AllOf(HasSubstr("can never be evaluated"), HasSubstr("580.65.06")));
  EXPECT_THAT(writes(), IsEmpty());

  const Outcome warned = upgrade({"--expect", "device.attributes['gpu.example.com'].verison == '2'", "--dry-run"});
  EXPECT_EQ(warned.status, 0) << warned;
  EXPECT_THAT(warned.err, HasSubstr("no such key"));

  plane.create(
      "{apiVersion: dray.dev/v1alpha1, kind: DriverUpgrade, metadata: {name: u}, spec: {daemonSet: {namespace: ml, "
      "name: driver}, expect: \"device.attributes['gpu.example.com'].version > 1\"}}");
  EXPECT_TRUE(status_shows("Blocked: expect can never be evaluated"));
  EXPECT_EQ(count_writes("patch nodes"), 0);
}

TEST_P(Upgrades, APluginThatNoLabelPausesIsRestartedAfterTheDriver) {
  add_nodes(1);
  plane.create(
      "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: standalone, namespace: ml}, spec: {selector: "
      "{matchLabels: {app: nvidia-dra-driver-kubelet-plugin}}, template: {metadata: {labels: {app: "
      "nvidia-dra-driver-kubelet-plugin}}, spec: {containers: [{name: main, image: none}]}}}}");
  const auto ready_plugin = [&] {
    const auto pods = all<api::Pod>(plane.client());
    const api::Pod* found = find_by(pods, true, [](const api::Pod& p) { return p.ready && is_of(p, "standalone"); });
    return found ? found->meta.name : "";
  };
  ASSERT_TRUE(eventually([&] { return !ready_plugin().empty(); }));
  const std::string before = ready_plugin();
  set_driver("2");
  EXPECT_THAT(upgrade({"--dry-run"}).out, HasSubstr("would restart pod ml/" + before));
  start_controller();
  const Outcome rolled = upgrade({"--wait"});
  ASSERT_EQ(rolled.status, 0) << rolled;
  EXPECT_THAT(ready_plugin(), AllOf(Not(IsEmpty()), Not(before)));
}

TEST_P(Upgrades, AnAdminsCordonThatTheDriverManagerLiftsIsPutBackAndStaysTheAdmins) {
  add_nodes(1);
  output_of(plane.kubectl({"cordon", "n0"}));
  set_driver("2", true);
  start_controller();
  ASSERT_EQ(upgrade().status, 0);
  ASSERT_TRUE(status_shows("to be ready"));

  output_of(plane.kubectl({"uncordon", "n0"}));
  output_of(plane.kubectl(
      {"label", "--overwrite", "node/n0", "nvidia.com/gpu.deploy.dra-driver=true", "nvidia.com/gpu.deploy.dcgm=true"}));
  const auto the_node = [&] { return all<api::Node>(plane.client()).at(0); };
  EXPECT_TRUE(eventually([&] { return the_node().unschedulable; }));
  const auto pods = all<api::Pod>(plane.client());
  const api::Pod* driver_pod = find_by(pods, true, [](const api::Pod& each) { return is_of(each, "driver"); });
  output_of(plane.kubectl({"patch", "-n", "ml", "pod/" + driver_pod->meta.name, "--subresource=status", "-p",
                           R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})"}));
  must_dray({"upgrade", "status", "u", "-w"});
  must_dray({"cleanup", "--yes"});
  EXPECT_TRUE(the_node().unschedulable);
  EXPECT_THAT(the_node().meta.annotations, IsEmpty());
}

class UpgradesWithTaints : public Upgrades {};
INSTANTIATE_TEST_SUITE_P(Rules134, UpgradesWithTaints, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Taints134, UpgradesWithTaints, testing::Values(taints_134));

TEST_P(UpgradesWithTaints, AnOperandThatClaimsEveryCardIsNotAwaitedWhileOneIsTainted) {
  add_nodes(1);
  run({.name = "dcgm",
       .kind = "DaemonSet",
       .request = "adminAccess: true, allocationMode: All",
       .spec = "nodeSelector: {nvidia.com/gpu.deploy.dcgm: 'true'}"});
  start_controller();
  must_dray({"cordon", "GPU-n0-0"});
  set_driver("2");
  const Outcome rolled = upgrade({"--step-timeout", "validate=30s", "--wait"});
  ASSERT_EQ(rolled.status, 0) << rolled;
  EXPECT_TRUE(eventually([&] { return events().contains("cannot allocate all claims"); })) << events();
  EXPECT_THAT(marked_nodes(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
