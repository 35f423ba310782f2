// What release 0.1.0 has stored in a cluster stays in force when today's controller takes over.

#include "support/format_1.h"

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "plan/node/release.h"
#include "plan/upgrade/upgrade.h"
#include "support/world.h"

namespace dray::test {
namespace {

struct StoredCluster {
  const char* name;
  const char* file;
  api::Features features;

  friend std::ostream& operator<<(std::ostream& out, const StoredCluster& cluster) { return out << cluster.file; }
};

constexpr StoredCluster with_overlays{"Overlays", format_1::cluster_with_overlays, {.server_minor = 34}};
constexpr StoredCluster with_rules{"Rules",
                                   format_1::cluster_with_rules,
                                   {.rules = true, .slice_taints = true, .per_device_nodes = true, .server_minor = 34}};
constexpr plan::Limit default_limit{25};

/// A stored cluster, a few minutes after the release's controller has stopped.
class ReleaseWorld : public World {
 public:
  explicit ReleaseWorld(const StoredCluster& cluster) : World(cluster.features, default_limit) {
    now = must(parse_time("2026-12-26T19:40:00Z"));
    load(format_1::content(cluster.file));
  }

  /// The devices that a scheduler could allocate: those of the pool's highest generation that have no taint or rule.
  [[nodiscard]] std::vector<api::Device> allocatable(const std::string& node) const {
    const fleet::Pool& found = fleet.pools().at({nvidia, node});
    std::vector<fleet::SlicePtr> slices = found.current;
    slices.insert(slices.end(), found.overlay.begin(), found.overlay.end());
    const api::Slice& newest = *std::ranges::max(slices, {}, [](const auto& each) { return each->spec.generation; });
    EXPECT_EQ(newest.spec.slice_count, 1);
    std::vector<api::Device> devices = newest.spec.devices;
    std::erase_if(devices, [&](const api::Device& device) {
      const auto applies = [&](const auto& entry) { return entry.second.selector.names({found.key, device.name}); };
      return !device.taints.empty() || std::ranges::any_of(fleet.rules(), applies);
    });
    return devices;
  }

  [[nodiscard]] std::vector<std::string> allocatable_names(const std::string& node) const {
    std::vector<std::string> names;
    for (const api::Device& device : allocatable(node)) names.push_back(device.name);
    return names;
  }
};

/// Checks the stored cluster, and again after each write by which today's controller brings it up to date.
template <class Check>
void check_at_every_write(const StoredCluster& cluster, Check check) {
  ReleaseWorld world(cluster);
  check(world);
  const std::vector<api::Write> writes = ReleaseWorld(cluster).settle();
  EXPECT_THAT(writes, Not(IsEmpty())) << "today's statuses have more fields";
  for (const api::Write& write : writes) {
    SCOPED_TRACE("after the write: " + api::describe(write));
    EXPECT_FALSE(std::holds_alternative<api::Remove>(write));
    world.perform(write);
    check(world);
  }
}

class Format1Taints : public testing::TestWithParam<StoredCluster> {
 protected:
  ReleaseWorld world{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(With, Format1Taints, testing::Values(with_overlays, with_rules),
                         [](const auto& instance) { return instance.param.name; });

TEST_P(Format1Taints, ACordonedCardIsNeverOfferedAndAPartitionsCordonDoesNotSpread) {
  check_at_every_write(GetParam(), [](const ReleaseWorld& current) {
    EXPECT_THAT(current.allocatable_names("n1"), ElementsAre("gpu-1", "gpu-2"));
    EXPECT_THAT(current.allocatable_names("n2"),
                ElementsAre("gpu-1", "gpu-2-mig-2g10gb-14-0", "gpu-2-mig-2g10gb-14-2"));
    for (const char* name : {format_1::cordon, format_1::drain, format_1::expiring_cordon})
      EXPECT_TRUE(current.fleet.taints().at(name).status.is(api::conditions::enforced)) << name;
  });
}

TEST_P(Format1Taints, ADrainGoesOnWithItsClock) {
  const std::optional<Time> began = world.fleet.taints().at(format_1::drain).status.evicting_since;
  ASSERT_LT(began.value_or(world.now), world.now);
  check_at_every_write(GetParam(), [&](const ReleaseWorld& current) {
    const api::DeviceTaintStatus& status = current.fleet.taints().at(format_1::drain).status;
    EXPECT_EQ(status.evicting_since, began);
    EXPECT_THAT(status.pods, ElementsAre(testing::Field(&api::HolderStatus::hold, api::HoldReason::Budget)));
  });

  const auto ignores_the_budget = testing::Field(&api::Eviction::ignores_budget, true);
  world.settle();
  world.pass(began.value_or(Time{}) + 24h - 1s - world.now);
  world.settle();
  EXPECT_THAT(world.plan_of(format_1::drain).drain.evictions, Not(Contains(ignores_the_budget)));
  world.pass(1s);
  EXPECT_THAT(world.plan_of(format_1::drain).drain.evictions, ElementsAre(ignores_the_budget));
}

TEST_P(Format1Taints, ACordonExpiresOnTime) {
  const Time expiry = world.fleet.taints().at(format_1::expiring_cordon).spec.expires_at.value_or(Time{});
  world.pass(expiry - 1s - world.now);
  world.settle();
  EXPECT_THAT(world.allocatable_names("n2"), Not(Contains("gpu-0")));
  world.pass(1s);
  world.settle();
  EXPECT_THAT(world.allocatable_names("n2"), Contains("gpu-0"));
}

TEST_P(Format1Taints, RemovingACordonReturnsItsCardOnly) {
  world.remove(api::Kind::DeviceTaint, format_1::cordon);
  world.settle();
  EXPECT_THAT(world.allocatable_names("n1"), ElementsAre("gpu-1", "gpu-2", "gpu-3"));
}

TEST(Format1AgentTaint, KeepsItsCardOutOfService) {
  check_at_every_write(with_rules, [](const ReleaseWorld& current) {
    EXPECT_THAT(current.allocatable_names("n4"), ElementsAre("gpu-1"));
  });
}

TEST(Format1Patch, KeepsItsValuesOnTheDevices) {
  check_at_every_write(with_overlays, [](const ReleaseWorld& current) {
    const std::vector<api::Device> devices = current.allocatable("n1");
    ASSERT_THAT(devices, SizeIs(2));
    for (const api::Device& device : devices) {
      EXPECT_EQ(api::text_of(device.attributes->at("example.com/tier")), "gold");
      ASSERT_THAT(*device.capacity, SizeIs(1));
      EXPECT_EQ(device.capacity->begin()->second.value.text(), "70Gi");
    }
  });
}

/// The upgrade r580 has cordoned n3, paused its operands and deleted its driver, whose new pod is not ready yet.
class Format1Upgrade : public testing::Test {
 protected:
  /// Carries out the controller's plans for the upgrade and the nodes, until there is nothing more to do for now.
  void reconcile() {
    for (int round = 0; round < 10; ++round) {
      auto unavailable = plan::Coverage::of(world.fleet, default_limit, world.now).unavailable_cards();
      const auto [status, nodes] =
          plan::plan_upgrade(world.fleet, upgrade(), unavailable, {world.node_errors, world.refusals}, world.now);
      for (const auto& [name, node_plan] : nodes) perform(node_plan.writes);
      world.perform(api::SetStatus{upgrade().meta, status});
      for (const char* name : {"n3", "n4"}) perform(plan::plan_release(world.fleet, world.fleet.nodes().at(name)));
    }
  }

  /// Starts a ready pod of one of the DaemonSets on n3, or makes the one that is there ready.
  void run_ready_pod(const std::string& daemon_set, const std::string& name) {
    api::Pod ready = world.fleet.pods().at({"gpu-operator", "driver-25nxz"});
    ready.meta.name = name;
    ready.meta.uid = "uid-" + name;
    ready.meta.owners.at(0).name = daemon_set;
    ready.meta.owners.at(0).uid = world.fleet.daemon_sets().at({"gpu-operator", daemon_set}).meta.uid;
    ready.ready = true;
    world.put(ready);
  }

  void expect_n3_restored() const {
    EXPECT_FALSE(n3().unschedulable);
    EXPECT_THAT(n3().meta.annotations, IsEmpty());
    EXPECT_EQ(n3().meta.label("nvidia.com/gpu.deploy.dcgm"), "true");
    EXPECT_EQ(n3().meta.label("nvidia.com/gpu.deploy.dra-driver"), "true");
  }

  [[nodiscard]] const api::Upgrade& upgrade() const { return world.fleet.upgrades().at("r580"); }
  [[nodiscard]] const api::Node& n3() const { return world.fleet.nodes().at("n3"); }
  [[nodiscard]] api::NodeOperationRecord record() const {
    return api::operation_record_of(n3().meta).value_or(api::NodeOperationRecord{});
  }

  ReleaseWorld world{with_overlays};

 private:
  void perform(const std::vector<api::Write>& writes) {
    for (const api::Write& write : writes) {
      EXPECT_NE(api::target_of(write).kind, api::Kind::Pod) << "the driver has been replaced already";
      world.perform(write);
    }
  }
};

TEST_F(Format1Upgrade, ResumesFromItsStepAndFinishes) {
  reconcile();
  EXPECT_EQ(record().step, api::Step::ReplaceDriver);
  EXPECT_EQ(n3().meta.label("nvidia.com/gpu.deploy.dcgm"), "paused-for-driver-upgrade");

  run_ready_pod("driver", "driver-25nxz");
  reconcile();
  EXPECT_EQ(n3().meta.label("nvidia.com/gpu.deploy.dcgm"), "true");
  EXPECT_TRUE(n3().unschedulable) << "the operands that the release paused are not back yet";

  run_ready_pod("plugin", "plugin-n3");
  run_ready_pod("exporter", "exporter-n3");
  reconcile();
  expect_n3_restored();
  EXPECT_TRUE(upgrade().status.is(api::conditions::complete));
}

TEST_F(Format1Upgrade, ItsStepTimesOutCountingFromWhenTheReleaseBeganIt) {
  world.now = must(parse_time("2026-12-26T19:36:49Z")) + 20min - 1s;
  reconcile();
  EXPECT_EQ(record().failure, "");
  world.now += 2s;
  reconcile();
  EXPECT_NE(record().failure, "");
  EXPECT_TRUE(n3().unschedulable);
}

TEST_F(Format1Upgrade, AnAbortRestoresItsNodeAndLeavesAUsersCordon) {
  api::Upgrade aborted = upgrade();
  aborted.spec.aborted = true;
  ++aborted.meta.generation;
  world.put(aborted);
  reconcile();
  expect_n3_restored();

  const api::Node& n4 = world.fleet.nodes().at("n4");
  EXPECT_TRUE(n4.unschedulable);
  EXPECT_EQ(n4.meta.annotation(api::keys::cordoned_by), "admin");
  EXPECT_EQ(n4.meta.annotation(api::keys::reason), "new power supply");
}

}  // namespace
}  // namespace dray::test
