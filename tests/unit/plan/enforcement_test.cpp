#include "base/lookup.h"
#include "base/text.h"
#include "plan/overlay/overlay.h"
#include "plan/taint/leftovers.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using api::Kind;

class Enforcement : public testing::TestWithParam<api::Features> {
 protected:
  Enforcement() {
    world.put(node("n1"), slice("n1", {gpu("gpu-0", "BAD"), gpu("gpu-1", "GOOD")}),
              device_taint("t", {.ids = {"bad"}}));
    world.settle();
  }

  World world{GetParam()};
};

std::string mechanism(const testing::TestParamInfo<api::Features>& test) {
  if (test.param.rules) return "Rules";
  return test.param.slice_taints ? "Tainting" : "Hiding";
}

INSTANTIATE_TEST_SUITE_P(By, Enforcement, testing::Values(hiding_overlays, tainting_overlays, taint_rules), mechanism);

TEST_P(Enforcement, WithholdsTheCardAndNothingElse) {
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
  EXPECT_EQ(world.condition("t", "Enforced"), GetParam().rules ? "Rule" : "Overlay");
  EXPECT_THAT(world.settle(), IsEmpty());
}

TEST_P(Enforcement, CoversPartitionsMadeLater) {
  world.put(slice("n1", {partition("mig-0", "BAD"), gpu("gpu-1", "GOOD")}));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
}

TEST_P(Enforcement, LeavesNoGapWhenTheCardReturnsUnderAnotherName) {
  world.remove(Kind::Slice, "n1-slice-0");
  world.settle();
  EXPECT_TRUE(world.fleet.taints().at("t").status.is("Enforced"));

  world.put(slice("n1", {gpu("gpu-0", "GOOD"), gpu("gpu-1", "BAD")}));
  EXPECT_THAT(world.offered("n1"), Not(Contains("gpu-1")));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-0"));
}

TEST_P(Enforcement, RemembersACardThatFellOffTheBus) {
  world.put(slice("n1", {gpu("gpu-1", "GOOD")}));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
  EXPECT_EQ(world.view("n1/gpu-0").state, fleet::State::Cordoned);

  world.put(slice("n1", {gpu("gpu-0", "REPLACEMENT"), gpu("gpu-1", "GOOD")}));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-0", "gpu-1"));
}

TEST_P(Enforcement, LeavesNoGapWhenAnAbsentCardsNameWasTaken) {
  world.put(slice("n1", {gpu("gpu-0", "GOOD")}));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-0"));

  world.put(slice("n1", {gpu("gpu-0", "GOOD"), gpu("gpu-7", "BAD")}));
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-0"));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-0"));
  EXPECT_THAT(world.pool("n1").devices, SizeIs(2));
  EXPECT_EQ(world.pool("n1").overlay.empty(), GetParam().rules);
}

TEST_P(Enforcement, EndsWhenTheTaintIsDeletedThoughAFinalizerKeepsIt) {
  api::DeviceTaint taint = world.fleet.taints().at("t");
  taint.meta.deleting = world.now;
  world.put(taint);
  world.settle();
  EXPECT_THAT(world.offered("n1"), SizeIs(2));
}

TEST_P(Enforcement, IsCheckedAndNotTakenFromTheStatus) {
  EXPECT_TRUE(world.view("n1/gpu-0").taints.at(0).in_force);
  world.apply({api::Listing{Kind::Rule}, api::Listing{Kind::Slice, {*world.pool("n1").current.at(0)}}});
  EXPECT_FALSE(world.view("n1/gpu-0").taints.at(0).in_force);
}

TEST_P(Enforcement, EndsWhenTheTaintExpires) {
  api::DeviceTaint taint = world.fleet.taints().at("t");
  taint.spec.expires_at = world.now + 1h;
  world.put(taint);
  EXPECT_EQ(world.plan_of("t").revisit, taint.spec.expires_at);
  world.pass(1h);
  world.settle();
  EXPECT_THAT(world.offered("n1"), SizeIs(2));
  EXPECT_EQ(world.condition("t", "Enforced"), "!Expired");
}

TEST_P(Enforcement, CanBeUndoneWithoutAControllerAndSparesOthersObjects) {
  world.put(api::Rule{{.name = "theirs"}, {.pool = "elsewhere"}, {.key = "k"}});
  EXPECT_TRUE(plan::find_leftovers(world.fleet).empty());
  world.remove(Kind::DeviceTaint, "t");
  for (int step = 0; step < 2; ++step) {
    for (const auto& write : plan::find_leftovers(world.fleet).writes) world.perform(write);
  }
  EXPECT_THAT(world.pool("n1").overlay, IsEmpty());
  EXPECT_THAT(world.fleet.rules(), ElementsAre(testing::Key("theirs")));
}

TEST(Rules, NeverEvictAndNeverHaveAnEmptySelector) {
  World world(taint_rules);
  world.put(slice("n1", gpus("n1", 2)), slice("n2", gpus("n2", 2)),
            device_taint("t", {.all = true}, Effect::NoExecute));
  world.settle();
  ASSERT_THAT(world.fleet.rules(), SizeIs(1));
  const api::Rule& rule = world.fleet.rules().begin()->second;
  EXPECT_EQ(rule.selector.driver, driver);
  EXPECT_EQ(rule.taint.effect, Effect::NoSchedule);
}

TEST(Rules, TakeOverFromAnOverlayWithoutAGap) {
  World world(tainting_overlays);
  world.put(node("n1"), slice("n1", gpus("n1", 2)), device_taint("t", {.ids = {"GPU-n1-0"}}));
  world.settle();
  world.features.rules = true;
  EXPECT_THAT(plan::plan_overlay(world.context(), {driver, "n1"}), IsEmpty());
  world.settle();
  EXPECT_THAT(world.pool("n1").overlay, IsEmpty());
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
}

TEST(Selectors, AnEmptyOneSelectsNothing) {
  World world(taint_rules);
  world.put(slice("n1", gpus("n1", 2)), device_taint("t", {}, Effect::NoExecute));
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!Invalid");
  EXPECT_THAT(world.offered("n1"), SizeIs(2));
}

RC_GTEST_PROP(Taints, WithholdExactlyTheirCardsWhateverTheDriverDoes, ()) {
  World world(pick_from(std::array{hiding_overlays, tainting_overlays, taint_rules}));
  world.put(node("n1"));
  for (int step = 0; step < 12; ++step) {
    const std::string card = fmt::format("card{}", pick(4));
    if (const int action = pick(4); action == 0) {
      world.put(device_taint(card, {.ids = {card}}));
    } else if (action == 1) {
      world.remove(Kind::DeviceTaint, card);
    } else if (action == 2) {
      world.remove(Kind::Slice, fmt::format("n1-slice-{}", pick(2)));
    } else {
      const int shift = pick(4);
      const auto at = [&](int index) {
        return gpu(fmt::format("gpu-{}", index), fmt::format("card{}", (index + shift) % 4));
      };
      world.put(slice("n1", {at(0), at(1)}, 0, 2), slice("n1", {at(2), at(3)}, 1, 2));
    }
    world.settle();
    const fleet::Pool* pool = find_in(world.fleet.pools(), api::PoolKey{driver, "n1"});
    if (!pool) continue;
    for (const fleet::Device& device : pool->devices) {
      const bool offered = contains(world.offered("n1"), device.key.name);
      if (world.fleet.taints().contains(device.id)) RC_ASSERT(!offered);
      if (!world.fleet.taints().contains(device.id) && pool->complete) RC_ASSERT(offered);
    }
    if (world.fleet.taints().empty()) RC_ASSERT(pool->overlay.empty() && world.fleet.rules().empty());
  }
}

}  // namespace
}  // namespace dray::test
