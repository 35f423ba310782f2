#include "plan/recovery/restore.h"

#include "base/lookup.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Kind;

/// A node whose pool has two slices, in one of which the driver has tainted a card.
class RestoredNode {
 public:
  RestoredNode() {
    must(settings.allow_repair("gpu.example.com=app=plugin"));
    machine.boot_id = "boot-1";
    plugin.meta.labels = {{"app", "plugin"}};
    plugin.meta.owners = {{.api_version = "apps/v1", .kind = "DaemonSet", .name = "plugin", .controller = true}};
    plugin.ready = true;
    plugin.running_since = world.now;
    halves[0].spec.devices[0].taints = {{"example.com/xid", "48", api::Effect::NoSchedule}};
    world.put(machine, plugin, halves[0], halves[1]);
    after(0s);
    after(1h);
  }

  void announce_start() {
    world.put(api::KubeletStart{{.ns = "default", .name = format_time(world.now)}, "n1", world.now});
  }
  void wipe() {
    for (const api::Slice& half : halves) world.remove(Kind::Slice, half.meta.name);
  }
  void report_status() {
    machine.reported_at = world.now;
    world.put(machine, plugin);
  }
  void restart_kubelet() {
    announce_start();
    wipe();
    report_status();
    after(0s);
    world.pass(1s);
  }

  /// Carries out the plan, and returns how many slices the pool then has.
  std::size_t after(Duration time) {
    world.pass(time);
    const api::Node& node = world.fleet.nodes().at("n1");
    plan::remember_slices(memory, world.fleet, node, settings, world.now);
    plan::RestorePlan round = plan::plan_restore(memory, world.fleet, node, settings, world.now);
    for (api::Write& write : round.writes) {
      if (auto* put = std::get_if<api::Put>(&write)) std::get<api::Slice>(put->object).meta.created = world.now;
      world.perform(write);
    }
    memory.restored.merge(round.restored);
    obstacles = round.obstacles;
    const fleet::Pool* pool = find_in(world.fleet.pools(), api::PoolKey{driver, "n1"});
    return pool ? pool->current.size() : 0;
  }

  World world;
  plan::RestoreObstacles obstacles;
  plan::WatchdogSettings settings{.restores_slices = true};
  plan::SliceMemory memory;
  api::Node machine = node("n1");
  api::Pod plugin = pod("plugin-x", "");
  std::array<api::Slice, 2> halves{slice("n1", {gpu("gpu-0", "GPU-bad")}, 0, 2),
                                   slice("n1", {gpu("gpu-1", "GPU-good")}, 1, 2)};
};

class Restore : public testing::Test, public RestoredNode {};

TEST_F(Restore, PutsBackTheSameSlicesWithTheDriversTaintsAfterEachRestart) {
  for (int restart = 0; restart < 2; ++restart) {
    restart_kubelet();
    ASSERT_EQ(after(0s), 2);
    for (const api::Slice& half : halves) EXPECT_EQ(world.fleet.slice_named(half.meta.name)->spec, half.spec);
    EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
    after(5s);
  }
}

TEST_F(Restore, NeedsAKubeletThatHasJustStarted) {
  wipe();
  report_status();
  EXPECT_EQ(after(0s), 0);
  after(10s);
  restart_kubelet();
  EXPECT_EQ(after(0s), 0) << "these slices had gone before";
}

TEST_F(Restore, NotForAnEventThatANewControllerFinds) {
  announce_start();
  report_status();
  memory = {};
  after(0s);
  wipe();
  EXPECT_EQ(after(1s), 0);
}

TEST_F(Restore, NotForAPluginThatIsGoneNewOrNotReady) {
  const std::vector<void (*)(api::Pod&, Time)> changes{
      [](api::Pod& it, Time) { it.ready = false; }, [](api::Pod& it, Time) { it.running_since.reset(); },
      [](api::Pod& it, Time now) { it.running_since = now; }, [](api::Pod& it, Time now) { it.meta.deleting = now; },
      [](api::Pod& it, Time) { it.node = "n2"; }};
  for (const auto& change : changes) {
    RestoredNode each;
    change(each.plugin, each.world.now);
    each.restart_kubelet();
    EXPECT_EQ(each.after(0s), 0) << &change - changes.data();
    EXPECT_THAT(each.obstacles, ElementsAre(testing::Pair(testing::_, HasSubstr("no Ready pod"))));
  }
}

TEST_F(Restore, NotOnANodeThatIsBeingUpgraded) {
  machine.meta.labels["nvidia.com/gpu-driver-upgrade-state"] = "pod-restart-required";
  restart_kubelet();
  EXPECT_EQ(after(0s), 0);
}

TEST_F(Restore, NotBesideASliceThatTheDriverHasPublishedSince) {
  restart_kubelet();
  world.put(slice("n1", {gpu("gpu-1", "GPU-other")}, 1, 2));
  EXPECT_EQ(after(0s), 1);
}

TEST_F(Restore, OnlyOnceForOneStart) {
  restart_kubelet();
  ASSERT_EQ(after(0s), 2);
  after(1s);
  wipe();
  EXPECT_EQ(after(0s), 0);
}

TEST_F(Restore, RemovesThemIfThePluginStopsButNotIfItIsOnlyUnready) {
  restart_kubelet();
  ASSERT_EQ(after(0s), 2);
  plugin.ready = false;
  world.put(plugin);
  EXPECT_EQ(after(1s), 2);
  plugin.running_since.reset();
  world.put(plugin);
  EXPECT_EQ(after(1s), 0);
}

TEST_F(Restore, LaterOnlyTheEndOfThePluginsLastPodRemovesThem) {
  restart_kubelet();
  ASSERT_EQ(after(0s), 2);
  after(1min);
  plugin.running_since.reset();
  world.put(plugin);
  EXPECT_EQ(after(0s), 2) << "the container that has stopped may be another driver's";
  plugin.meta.deleting = world.now;
  world.put(plugin);
  EXPECT_EQ(after(0s), 0);
}

RC_GTEST_PROP(RestoreModel, InAnyOrderOfNewsRestoresAfterARestartAndNeverAfterAReboot, (bool reboots)) {
  RestoredNode it;
  const Time start = it.world.now;
  if (reboots) it.machine.boot_id = "boot-2";
  // The plugin's pod still shows the container from before.
  std::vector<std::function<void()>> news{
      [&] { it.world.put(api::KubeletStart{{.ns = "default", .name = "e"}, "n1", start}); },
      [&] { it.report_status(); }, [&] { it.world.remove(Kind::Slice, it.halves[0].meta.name); },
      [&] { it.world.remove(Kind::Slice, it.halves[1].meta.name); }};
  while (!news.empty()) {
    const auto next = news.begin() + pick(static_cast<int>(news.size()));
    (*next)();
    news.erase(next);
    if (pick(2) == 0) it.after(Duration(pick(1000)));
    RC_ASSERT(!reboots || it.memory.restored.empty());
  }
  it.after(0s);
  RC_ASSERT(it.after(1s) == (reboots ? 0U : 2U));
}

}  // namespace
}  // namespace dray::test
