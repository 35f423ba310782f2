#include "plan/recovery/watchdog.h"

#include "base/text.h"
#include "explain/doctor/doctor.h"
#include "plan/recovery/inventory.h"
#include "plan/recovery/rejected_pods.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Kind;

/// A node of two GPUs, whose driver's pod may be restarted.
class Watchdog : public testing::Test {
 protected:
  Watchdog() {
    must(rules.allow_repair("gpu.example.com=app=plugin"));
    world.put(node("n1"), slice("n1", gpus("n1", 2)), api::DaemonSet{{.ns = "ml", .name = "plugin"}});
    start_plugin();
    after(1h);
  }

  void start_plugin(bool is_ready = true) {
    api::Pod plugin = pod("plugin-x", "");
    plugin.meta.created = plugin.ready_since = world.now;
    plugin.meta.labels = {{"app", "plugin"}};
    plugin.meta.owners = {{.api_version = "apps/v1", .kind = "DaemonSet", .name = "plugin", .controller = true}};
    plugin.phase = is_ready ? api::Phase::Running : api::Phase::Pending;
    plugin.ready = is_ready;
    world.put(plugin);
  }
  void wipe() {
    world.remove(Kind::Slice, "n1-slice-0");
    after(0s);
  }

  /// The pool's state, and the reasons of the events.
  std::string after(Duration time, plan::FleetLimit limit = plan::FleetLimit::HasRoom) {
    world.pass(time);
    const plan::WatchdogPlan round = plan::plan_watchdog(world.fleet, "n1", rules, limit, world.now);
    for (const api::Write& write : round.writes) world.perform(write);
    if (round.repairs) {
      EXPECT_THAT(world.fleet.pods(), IsEmpty());
      start_plugin();
    }
    const api::Inventory* inventory = find_in(world.fleet.inventories(), "n1");
    std::string text(inventory ? name_of(inventory->pools.at(0).state) : "forgotten");
    for (const api::Event& event : round.events) text += " " + event.reason;
    return text;
  }

  /// The driver taints the first card, and the watchdog sees that.
  void taint_a_card(api::Effect effect) {
    auto devices = gpus("n1", 2);
    devices[0].taints = {{"example.com/xid", "48", effect}};
    devices[1].taints = {{"example.com/xid", "13", api::Effect::None}};
    world.put(slice("n1", devices));
    after(0s);
  }

  /// Has the controller report on the one DeviceTaint.
  void report(bool is_enforced, std::string reason) {
    api::DeviceTaint taint = world.fleet.taints().begin()->second;
    taint.status.devices = {record().cards.at(0)};
    taint.status.conditions = {{.type = "Enforced", .holds = is_enforced, .reason = std::move(reason)}};
    world.put(taint);
  }

  [[nodiscard]] const api::PoolRecord& record() const { return world.fleet.inventories().at("n1").pools.at(0); }

  World world;
  plan::WatchdogSettings rules;
};

TEST_F(Watchdog, WithRestoringItWakesTheDriverFirstAndRestartsItLast) {
  rules.restores_slices = true;
  wipe();
  EXPECT_EQ(after(70s), "Missing PoolLost DriverWoken");
  EXPECT_THAT(world.pool("n1").current, SizeIs(1));
  EXPECT_FALSE(world.pool("n1").complete);
  after(0s);
  EXPECT_EQ(after(44s), "Missing");
  EXPECT_EQ(after(1s), "Missing PluginRestarted");
}

TEST_F(Watchdog, LeavesTheGapAfterARestartAlone) {
  wipe();
  EXPECT_EQ(after(56s), "Gap");
  world.put(slice("n1", gpus("n1", 2)));
  EXPECT_EQ(after(1s), "Present");
  EXPECT_THAT(plan::plan_watchdog(world.fleet, "n1", rules, plan::FleetLimit::HasRoom, world.now + 1h).writes,
              IsEmpty());
}

TEST_F(Watchdog, TellsMissingIncompleteAndEmptyPoolsApart) {
  rules = {};
  wipe();
  EXPECT_EQ(after(70s), "Missing PoolLost");
  world.put(slice("n1", gpus("n1", 1), 0, 2));
  EXPECT_EQ(after(1s), "Incomplete");
  world.put(slice("n1", {}));
  EXPECT_EQ(after(1s), "Empty");
  world.put(slice("n1", gpus("n1", 2)));
  EXPECT_EQ(after(1s), "Present PoolRestored");
}

TEST_F(Watchdog, RepairsWithBackOffAndWithinTheFleetsLimit) {
  wipe();
  EXPECT_EQ(after(70s, plan::FleetLimit::Reached), "Missing PoolLost");
  EXPECT_EQ(after(1s), "Missing PluginRestarted");
  for (const Duration wait : {2min, 4min, 8min, 16min, 32min, 60min, 60min}) {
    EXPECT_EQ(after(wait - 1s), "Missing");
    EXPECT_EQ(after(1s), "Missing PluginRestarted");
  }
}

TEST_F(Watchdog, GivesANewPodAndANodeThatWasDownTheirTime) {
  api::Node down = node("n1");
  down.ready = false;
  world.put(down);
  wipe();
  EXPECT_EQ(after(1h), "NodeNotReady");
  world.put(node("n1"));
  EXPECT_EQ(after(1s), "Gap");
  EXPECT_EQ(after(60s), "Gap");
  start_plugin();
  EXPECT_EQ(after(10s), "Missing PoolLost");
  EXPECT_EQ(after(60s), "Missing PluginRestarted");
}

TEST_F(Watchdog, APluginThatIsStillStartingIsWaitedForAndNeverRestarted) {
  start_plugin(false);
  wipe();
  EXPECT_EQ(after(14min), "Upgrading");
  EXPECT_EQ(after(1min), "Gap");
  EXPECT_EQ(after(1h), "Missing PoolLost");
}

TEST_F(Watchdog, AnUpgradeIsNoLoss) {
  api::Node upgrading = node("n1");
  upgrading.meta.labels = {{"nvidia.com/gpu-driver-upgrade-state", "pod-restart-required"}};
  world.put(upgrading);
  wipe();
  EXPECT_EQ(after(1h), "Upgrading");
}

TEST_F(Watchdog, ForgetsAnUninstalledDriverAndARemovedOrReplacedNode) {
  wipe();
  world.remove(Kind::Pod, "plugin-x");
  EXPECT_EQ(after(70s), "Missing PoolLost") << "its DaemonSet is still there";
  world.remove(Kind::DaemonSet, "plugin");
  EXPECT_EQ(after(1s), "forgotten");

  world.put(slice("n1", gpus("n1", 2)));
  after(1s);
  wipe();
  world.put(api::Node{{.name = "n1", .uid = "another"}});
  EXPECT_EQ(after(1h), "forgotten");
  world.put(slice("n1", gpus("n1", 2)));
  EXPECT_EQ(after(1s), "Present");
  world.remove(Kind::Node, "n1");
  EXPECT_EQ(after(1s), "forgotten");
}

TEST_F(Watchdog, KnowsNvidiasPluginsAndRefusesLabelsThatMatchAnything) {
  EXPECT_TRUE(rules.allow_repair("gpu.nvidia.com"));
  EXPECT_TRUE(rules.allow_repair("Compute-Domain.nvidia.com"));
  EXPECT_THAT(error_of(rules.allow_repair("gpu.amd.com")), HasSubstr("give their labels"));
  EXPECT_FALSE(rules.allow_repair("gpu.amd.com="));
  EXPECT_THAT(error_of(rules.allow_repair("gpu.amd.com=app!=x")), HasSubstr("KEY=VALUE"));
}

TEST_F(Watchdog, KnowsTheOperatorsPlugin) {
  api::Pod plugin = world.fleet.pods().begin()->second;
  plugin.meta.labels = {{"app", "nvidia-dra-driver-kubelet-plugin"}};
  EXPECT_TRUE(plan::known_plugins().at("gpu.nvidia.com").includes(plugin));
}

TEST_F(Watchdog, RestartsAPluginOnlyOnceItsTaintsAreKeptAndInForce) {
  taint_a_card(api::Effect::NoExecute);
  wipe();
  EXPECT_EQ(after(70s), "Missing PoolLost DriverTaintKept");
  ASSERT_THAT(world.fleet.taints(), SizeIs(1));
  const api::DeviceTaintSpec kept = world.fleet.taints().begin()->second.spec;
  EXPECT_THAT(kept.selector.ids, ElementsAre("GPU-n1-0"));
  EXPECT_EQ(kept.taint.text(), "example.com/xid=48:NoSchedule");
  EXPECT_THAT(kept.reason, HasSubstr("driver gpu.example.com set this taint"));

  EXPECT_EQ(after(5s), "Missing");
  report(false, "Pending");
  EXPECT_EQ(after(5s), "Missing");
  report(false, "OverLimit");
  EXPECT_EQ(after(5s), "Missing RepairBlocked");
  EXPECT_EQ(after(5s), "Missing");
  EXPECT_THAT(record().repair_blocked, HasSubstr("OverLimit"));
  report(true, "Overlay");
  EXPECT_EQ(after(5s), "Missing PluginRestarted");

  world.put(slice("n1", gpus("n1", 2)));
  EXPECT_EQ(after(1s), "Present PoolRestored");
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
}

TEST_F(Watchdog, DoesNotKeepATaintThatTheDriverHasLiftedOrThatNoRestartThreatens) {
  taint_a_card(api::Effect::NoSchedule);
  wipe();
  EXPECT_EQ(after(70s, plan::FleetLimit::Reached), "Missing PoolLost");
  world.put(slice("n1", gpus("n1", 2)));
  after(0s);
  wipe();
  EXPECT_EQ(after(70s), "Missing PoolLost PluginRestarted");
  EXPECT_THAT(world.fleet.taints(), IsEmpty());
}

TEST_F(Watchdog, KeepsTheTaintsOfEveryDriverThatThePodServes) {
  must(rules.allow_repair("domain.example.com=app=plugin"));
  api::Slice channels = slice("n1", {{.name = "channel-0"}}, 1);
  channels.spec.pool.driver = "domain.example.com";
  world.put(channels);
  taint_a_card(api::Effect::NoSchedule);
  world.remove(Kind::Slice, channels.meta.name);
  after(0s);
  EXPECT_EQ(after(70s), "Present PoolLost DriverTaintKept");
  world.settle();
  EXPECT_EQ(after(5s), "Present PluginRestarted");
}

TEST_F(Watchdog, DoesNotRestartAPluginWhoseTaintOnADeviceWithoutAnIdCannotBeKept) {
  world.put(slice("n1", {{.name = "nameless", .taints = {{"example.com/bad", "", api::Effect::NoSchedule}}}}));
  after(0s);
  wipe();
  EXPECT_EQ(after(70s), "Missing PoolLost DriverTaintKept");
  world.settle();
  EXPECT_EQ(after(5s), "Missing RepairBlocked");
}

TEST_F(Watchdog, RemembersOneDeviceForEachCardWhileItOrItsPoolIsAway) {
  const auto cards = [&] {
    after(0s);
    return join(record().cards, " ", [](const auto& card) { return card.key.name + "=" + card.card(); });
  };
  world.put(slice("n1", {partition("a-mig", "GPU-n1-1"),
                         gpu("gpu-1", "GPU-n1-1"),
                         partition("mig-0", "GPU-split"),
                         partition("mig-1", "GPU-split"),
                         {.name = "nameless"}}));
  EXPECT_EQ(cards(), "gpu-1=GPU-n1-1 mig-0=GPU-split gpu-0=GPU-n1-0");
  EXPECT_THAT(plan::plan_watchdog(world.fleet, "n1", rules, plan::FleetLimit::HasRoom, world.now).writes, IsEmpty());
  wipe();
  EXPECT_EQ(cards(), "gpu-1=GPU-n1-1 mig-0=GPU-split gpu-0=GPU-n1-0");
}

/// A complete pool of these cards, each on a PCI bus.
fleet::Pool pool_of(const api::Named<int>& buses) {
  fleet::Pool pool{.complete = true};
  for (const auto& [id, bus] : buses) {
    const api::DeviceIdentity card{.id = id, .pci_address = PciAddress{.bus = static_cast<std::uint8_t>(bus)}};
    pool.devices.push_back({card, std::make_shared<api::Device>()});
  }
  return pool;
}

TEST(PoolRecords, ForgetsACardWhenAnotherTakesItsAddressOrTooManyHaveLeftSince) {
  api::PoolRecord record;
  const auto ids = [&] { return join(record.cards, " ", &api::DeviceIdentity::id); };
  plan::update_card_records(record, pool_of({{"a", 1}, {"b", 2}}));
  plan::update_card_records(record, pool_of({{"c", 1}}));
  EXPECT_EQ(ids(), "c b");
  for (int bus = 10; bus < 30; ++bus) plan::update_card_records(record, pool_of({{std::to_string(bus), bus}}));
  EXPECT_THAT(record.cards, SizeIs(1 + plan::most_absent_cards));
  EXPECT_THAT(ids(), AllOf(StartsWith("29 28 "), testing::EndsWith(" 13")));

  plan::update_card_records(record, fleet::Pool{});
  EXPECT_THAT(record.cards, SizeIs(1 + plan::most_absent_cards)) << "a pool that is away loses none";
}

TEST(Restart, DoctorNamesThePodsAtRiskAndTheirGuard) {
  World world;
  const auto add = [&](std::string_view name, std::string_view init, std::string_view status = "") {
    world.load(
        fmt::format("{{kind: Pod, metadata: {{name: {0}, namespace: ml}}, spec: {{nodeName: n1, containers: [{{name: "
                    "main, {1}}}], initContainers: [{{name: init, {2}}}]}}, "
                    "status: {{phase: Running, {3}}}}}",
                    name, "resources: {limits: {a.com/gpu: 1}}", init, status));
  };
  const auto findings = [&] {
    std::vector<std::string> lines;
    for (const auto& each : explain::diagnose(world.fleet, world.provenance, world.now).findings)
      lines.push_back(fmt::format("{} {}", each.code.name, each.subject));
    return lines;
  };
  add("main-only", "");
  add("sidecar", "restartPolicy: Always, resources: {limits: {a.com/gpu: 1}}");
  add("both", "resources: {limits: {a.com/gpu: 1}}");
  add("crashed", "", "containerStatuses: [{name: main, restartCount: 1, state: {running: {}}}]");
  add("dead", "", "reason: UnexpectedAdmissionError");
  EXPECT_THAT(findings(), UnorderedElementsAre("RestartWouldKill pod ml/both", "RestartWouldKill pod ml/crashed",
                                               "PodRejected pod ml/dead"));
  world.put(api::Pod{.meta = {.ns = "kube-system", .name = "agent", .labels = {{"dray.dev/restart-guard", "true"}}},
                     .node = "n1",
                     .ready = true});
  EXPECT_THAT(findings(), Contains("RestartGuarded pod ml/both"));
}

TEST(Restart, OnlyADeadPodThatItsOwnerReplacesIsDisposable) {
  api::Pod dead{.phase = api::Phase::Finished, .is_rejected = true};
  EXPECT_FALSE(plan::is_disposable(dead));
  dead.meta.owners = {{.api_version = "batch/v1", .kind = "Job", .controller = true}};
  EXPECT_FALSE(plan::is_disposable(dead));
  dead.meta.owners = {{.api_version = "apps/v1", .kind = "ReplicaSet", .controller = true}};
  EXPECT_TRUE(plan::is_disposable(dead));
  dead.is_rejected = false;
  EXPECT_FALSE(plan::is_disposable(dead));
}

}  // namespace
}  // namespace dray::test
