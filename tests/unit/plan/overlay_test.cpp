#include "plan/overlay/overlay.h"

#include "base/lookup.h"
#include "base/text.h"
#include "plan/taint/leftovers.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using api::Kind;

TEST(Overlays, OutliveTheNodeAndHideFromItsDriver) {
  for (const api::Features features : {hiding_overlays, tainting_overlays}) {
    World world(features);
    world.put(node("n1"), slice("n1", gpus("n1", 2)), device_taint("t", {.ids = {"GPU-n1-0"}}));
    world.settle();
    const api::Slice& overlay = *world.pool("n1").overlay.at(0);
    EXPECT_EQ(overlay.spec.node_selection,
              features.per_device_nodes ? api::NodeSelection::PerDevice : api::NodeSelection::OneBySelector);
    EXPECT_GE(overlay.spec.generation, plan::first_overlay_generation);
    EXPECT_THAT(overlay.meta.owners, IsEmpty());

    world.remove(Kind::Slice, "n1-slice-0");
    world.remove(Kind::Node, "n1");
    world.settle();
    EXPECT_THAT(world.pool("n1").overlay, IsEmpty()) << "the node has left";
  }
}

TEST(Overlays, StayAheadOfAClockForFiftyYears) {
  const std::int64_t seconds = std::chrono::seconds(std::chrono::days(21'000)).count();
  const std::int64_t fifty_years = std::chrono::seconds(std::chrono::years(50)).count();
  for (const std::int64_t ticks : {1, 1'000, 1'000'000, 1'000'000'000}) {
    World world(hiding_overlays);
    api::Slice drivers = slice("n1", gpus("n1", 2));
    drivers.spec.generation = seconds * ticks;
    world.put(node("n1"), drivers, device_taint("t", {.ids = {"GPU-n1-0"}}));
    world.settle();
    drivers.spec.generation += fifty_years * ticks;
    world.put(drivers);
    EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1")) << ticks;
    EXPECT_THAT(world.settle(), IsEmpty());
  }
}

/// A pool of twelve slices with a device each, after one with their counters.
class OverlaysOfManySlices : public testing::Test {
 protected:
  OverlaysOfManySlices() {
    api::Slice counters = slice("n1", {}, 10, 13);
    counters.spec.shared_counters = {memory_counter("set", "1")};
    world.put(node("n1"), counters, device_taint("t", {.ids = {"GPU-11"}}));
    for (int index = 11; index < 23; ++index)
      world.put(slice("n1", {gpu(fmt::format("gpu-{}", index), fmt::format("GPU-{}", index))}, index, 13));
  }

  static const api::SliceSpec& spec_in(const api::Write& write) {
    return std::get<api::Slice>(std::get<api::Put>(write).object).spec;
  }
  [[nodiscard]] std::vector<api::Write> next_step() const {
    return plan::plan_overlay(world.context(), {driver, "n1"});
  }

  World world{tainting_overlays};
};

TEST_F(OverlaysOfManySlices, KeepTheDriversOrderOfNames) {
  world.settle();
  const auto contents = [](const std::vector<fleet::SlicePtr>& slices) {
    return join(slices, " ", [](const auto& each) { return join(each->spec.devices, ",", &api::Device::name); });
  };
  EXPECT_EQ(contents(world.pool("n1").overlay), contents(world.pool("n1").current));
}

TEST_F(OverlaysOfManySlices, HaveTheirCountersOnlyWhileTheyAreComplete) {
  EXPECT_THAT(spec_in(next_step().back()).shared_counters, SizeIs(1));
  world.settle();
  world.remove(Kind::DeviceTaint, "t");
  world.perform(next_step().front());
  for (const auto& each : world.pool("n1").overlay_in_force()) EXPECT_THAT(each->spec.shared_counters, IsEmpty());
}

TEST_F(OverlaysOfManySlices, GiveWayByAnUpdateBeforeAnySliceIsDeletedAlsoWithoutAController) {
  world.settle();
  world.remove(Kind::DeviceTaint, "t");
  const std::vector<api::Write> lowering = plan::find_leftovers(world.fleet).writes;
  ASSERT_THAT(lowering, SizeIs(13));
  EXPECT_EQ(join(lowering, " ", api::describe), join(next_step(), " ", api::describe));
  for (const api::Write& write : lowering) {
    EXPECT_THAT(join(next_step(), " ", api::describe), Not(HasSubstr("delete")));
    world.perform(write);
  }
  EXPECT_THAT(world.pool("n1").overlay_in_force(), IsEmpty());
  for (const api::Write& write : plan::find_leftovers(world.fleet).writes) world.perform(write);
  EXPECT_THAT(world.pool("n1").overlay, IsEmpty());
}

TEST_F(OverlaysOfManySlices, ComeBackForATaintThatArrivesDuringTheirRemoval) {
  world.settle();
  world.remove(Kind::DeviceTaint, "t");
  for (const api::Write& write : next_step()) world.perform(write);
  world.put(device_taint("again", {.ids = {"GPU-12"}}));
  world.settle();
  EXPECT_THAT(world.offered("n1"), AllOf(SizeIs(11), Not(Contains("gpu-12"))));
}

TEST_F(OverlaysOfManySlices, OfTheFirstReleaseAreReplacedWithoutAGap) {
  int index = 0;
  for (const api::Write& write : next_step()) {
    api::Slice stored = std::get<api::Slice>(std::get<api::Put>(write).object);
    stored.meta.name = api::managed_meta("dray-n1", fmt::format("{}/n1 {}", driver, index++)).name;
    stored.meta.owners = {{.api_version = "v1", .kind = "Node", .name = "n1", .uid = "uid-n1", .controller = true}};
    stored.spec.generation = std::int64_t{1} << 40U;
    world.perform(api::Put{stored});
  }
  for (const api::Write& write : next_step()) {
    world.perform(write);
    EXPECT_THAT(world.offered("n1"), Not(Contains("gpu-11")));
  }
  EXPECT_THAT(next_step(), IsEmpty());
  ASSERT_THAT(world.pool("n1").overlay, SizeIs(13));
  for (const auto& each : world.pool("n1").overlay) EXPECT_THAT(each->meta.owners, IsEmpty());
}

TEST(Overlays, AreMadeEqualToTheSourceBeforeTheyGo) {
  World world(hiding_overlays);
  world.put(node("n1"), slice("n1", gpus("n1", 2)), device_taint("t", {.node = "n1"}));
  world.settle();
  world.remove(Kind::DeviceTaint, "t");
  const auto writes = world.settle();
  ASSERT_THAT(writes, SizeIs(2));
  EXPECT_THAT(std::get<api::Slice>(std::get<api::Put>(writes[0]).object).spec.devices, SizeIs(2));
  EXPECT_THAT(api::describe(writes[1]), StartsWith("delete ResourceSlice/"));
}

TEST(Overlays, HideAllThatShareACounterWithAHiddenDevice) {
  World world(hiding_overlays);
  world.put(node("n1"),
            slice("n1", {consuming(gpu("a", "A"), "x", "1"), consuming(consuming(gpu("b", "B"), "x", "1"), "y", "1"),
                         consuming(gpu("c", "C"), "y", "1"), consuming(gpu("d", "D"), "z", "1")}),
            device_taint("t", {.ids = {"C"}}));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("d"));
  EXPECT_EQ(world.view("n1/a").state, fleet::State::Unavailable);
}

TEST(Overlays, RespectTheLimitsPerSliceAndPerDevice) {
  World world(tainting_overlays);
  auto devices = gpus("n1", 128);
  world.put(node("n1"), slice("n1", devices), device_taint("t", {.ids = {"GPU-n1-100"}}));
  world.settle();
  ASSERT_THAT(world.pool("n1").overlay, SizeIs(2));
  for (const auto& half : world.pool("n1").overlay) EXPECT_THAT(half->spec.devices, SizeIs(64));

  devices[100].taints.resize(16);
  world.put(slice("n1", {devices[100], devices[0]}));
  world.settle();
  EXPECT_EQ(fleet::find_published(world.pool("n1").overlay, "gpu-100"), nullptr);
}

TEST(Overlays, CannotCoverAPoolWithoutANode) {
  World world(hiding_overlays);
  api::Slice network = slice("fabric", gpus("fabric", 1));
  network.spec.node_selection = api::NodeSelection::Other;
  network.spec.node = {};
  world.put(network, device_taint("t", {.ids = {"GPU-fabric-0"}}, Effect::NoExecute));
  world.run_pod(pod("a", "c"), "fabric/gpu-0");
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!PoolNotOverlayable");
  EXPECT_THAT(world.plan_of("t").drain.evictions, IsEmpty());
}

}  // namespace
}  // namespace dray::test
