#include "plan/drain/arrivals.h"

#include "plan/drain/drain.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

/// Pod ml/p waits for a GPU, and n1 is closed now.
class Arrivals : public testing::Test {
 protected:
  Arrivals() {
    waiting.node = {};
    waiting.phase = api::Phase::Pending;
    waiting.meta.created = world.now - 1min;
    world.put(node("n1"), slice("n1", gpus("n1", 1)), unallocated);
  }

  /// For how long the drain of the node, and that of its card, expect the pod.
  [[nodiscard]] std::vector<Duration> patience() {
    world.put(waiting);
    const api::DeviceTaint taint = device_taint("t", {.node = "n1"}, api::Effect::NoExecute);
    const fleet::Selection selection = fleet::select(taint, world.fleet);
    std::vector<Duration> times;
    for (const plan::DrainScope& scope :
         {plan::DrainScope(plan::NodeScope{.node = "n1", .closed_at = world.now}),
          plan::DrainScope(plan::CardScope{taint.spec, selection, world.now, world.now})}) {
      const plan::Drain drain = plan::plan_drain(world.fleet, scope, {}, world.now);
      const Time end = drain.revisit.value_or(world.now);
      EXPECT_EQ(drain.holders.empty(), end == world.now);
      EXPECT_THAT(plan::plan_drain(world.fleet, scope, {}, end).holders, IsEmpty());
      times.push_back(end - world.now);
    }
    return times;
  }

  World world;
  api::Pod waiting = pod("p", "c");
  api::Claim unallocated{.meta = {.ns = "ml", .name = "c"}, .requests = {{.name = "gpu", .count = 1}}};
};

TEST_F(Arrivals, AreAwaitedLongUnlessTheSchedulerHasTurnedThemDown) {
  EXPECT_THAT(patience(), Each(15min));
  waiting.placement.edit().unschedulable_since = world.now - 1min;
  EXPECT_THAT(patience(), Each(15s));
  waiting.pod_group = "ranks";
  EXPECT_THAT(patience(), Each(2min));
  waiting.placement.edit().unschedulable_since = world.now;
  EXPECT_THAT(patience(), Each(0s));
  waiting.placement.edit().nominated_node = "n1";
  EXPECT_THAT(patience(), Each(15min));
}

TEST_F(Arrivals, GoWhereTheirVolumeIsBeingMade) {
  waiting.placement.edit() = {.unschedulable_since = world.now - 1min, .volume_claims = {"data"}};
  world.put(api::VolumeClaim{{.ns = "ml", .name = "data"}, "n1"});
  EXPECT_THAT(patience(), Each(15min));
  world.put(api::VolumeClaim{{.ns = "ml", .name = "data"}, "n2"});
  EXPECT_THAT(patience(), Each(0s));
}

TEST_F(Arrivals, LeaveOutPodsThatCannotHaveBeenChosenForTheNode) {
  const api::Pod original = waiting;
  waiting.placement.edit().gates = {"queue"};
  EXPECT_THAT(patience(), Each(0s));
  waiting.placement.edit() = {.node_labels = {{.key = "rack", .values = {"r9"}}}};
  EXPECT_THAT(patience(), Each(0s));
  waiting = original;
  waiting.meta.created = world.now + 1min;
  EXPECT_THAT(patience(), Each(0s));
  waiting = original;
  world.put(claim("c", "n2/gpu-0", {"p"}));
  EXPECT_THAT(patience(), Each(0s));
}

TEST_F(Arrivals, AtACardLeaveOutPodsThatAskForAnotherKind) {
  unallocated.requests.edit()[0].selectors = {{"device.driver == 'dra.net'"}};
  world.put(unallocated);
  EXPECT_THAT(patience(), ElementsAre(15min, 0s));
}

TEST_F(Arrivals, IncludeAPodThatIsSeenOnTheNodeBeforeItsAllocationIs) {
  waiting.node = "n1";
  world.put(waiting, device_taint("t", {.node = "n1"}, api::Effect::NoExecute));
  world.settle();
  EXPECT_EQ(world.condition("t", "Drained"), "!PodsLeft");
}

}  // namespace
}  // namespace dray::test
