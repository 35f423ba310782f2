#include "plan/limit.h"

#include "plan/taint/held_cards.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

/// Four nodes with four cards each, of which 25% may be out of service.
class SafetyLimit : public testing::Test {
 protected:
  SafetyLimit() {
    for (const char* name : {"n1", "n2", "n3", "n4"}) world.put(node(name), slice(name, gpus(name, 4)), nics(name, 16));
  }

  std::string cordon(const std::string& name, api::DeviceSelector selector, bool overrides = false) {
    api::DeviceTaint taint = device_taint(name, std::move(selector));
    taint.meta.created = world.now += 1s;
    taint.spec.override_limit = overrides;
    world.put(taint);
    world.settle();
    return world.condition(name, "Enforced");
  }

  /// Marks the node's first cards as bad.
  void spoil(const std::string& name, int count) {
    api::Slice changed = slice(name, gpus(name, 4));
    for (int index = 0; index < count; ++index)
      changed.spec.devices.at(static_cast<std::size_t>(index)).attributes.edit()["bad"] = true;
    world.put(changed);
    world.settle();
  }

  World world{{.rules = true}, {25}};
};

TEST_F(SafetyLimit, IsNotDilutedByAnotherDriversDevices) {
  EXPECT_EQ(cordon("a", {.ids = {"GPU-n1-0", "GPU-n1-1", "GPU-n1-2", "GPU-n2-0", "GPU-n2-1"}}), "!OverLimit");
  EXPECT_THAT(world.fleet.taints().at("a").status.condition("Blocked")->message,
              StartsWith("5 of 16 cards of gpu.example.com, on 2 nodes"));
}

TEST_F(SafetyLimit, IsNotDilutedByAnotherModelOrByPartitions) {
  for (const std::string name : {"m1", "m2"}) {
    api::Slice rare = slice(name, {with(gpu("gpu-0", "GPU-" + name), "productName", "B200")});
    for (int index = 0; index < 7; ++index)
      rare.spec.devices.push_back(partition(fmt::format("mig-{}", index), "GPU-" + name));
    world.put(node(name), rare);
  }
  EXPECT_EQ(cordon("a", {.ids = {"GPU-m1"}}), "Rule");
  EXPECT_EQ(cordon("b", {.ids = {"GPU-m2"}}), "!OverLimit");
  EXPECT_EQ(cordon("c", {.ids = {"GPU-n1-0", "GPU-n2-0", "GPU-n3-0", "GPU-n4-0"}}), "Rule");
}

TEST_F(SafetyLimit, HoldsBackGrowthAndKeepsWhatIsHeld) {
  spoil("n1", 4);
  ASSERT_EQ(cordon("bad", by_cel("has(g.bad)")), "Rule");
  spoil("n2", 1);
  EXPECT_EQ(world.condition("bad", "Blocked"), "OverLimit");
  EXPECT_THAT(world.offered("n1"), IsEmpty());
  EXPECT_THAT(world.offered("n2"), SizeIs(4));
  EXPECT_EQ(world.view("n1/gpu-0").state, fleet::State::Cordoned);
  EXPECT_EQ(world.view("n2/gpu-0").state, fleet::State::Free);

  const plan::Coverage after_a_restart = plan::Coverage::of(world.fleet, {25}, world.now);
  EXPECT_THAT(fleet::devices_in(after_a_restart.taints().at("bad").selection), SizeIs(4));
  spoil("n1", 3);
  EXPECT_EQ(world.condition("bad", "Enforced"), "Rule");
  EXPECT_THAT(world.offered("n2"), SizeIs(3));
}

TEST_F(SafetyLimit, KeepsADriversCardsThroughAGapAndHoldsBackNewNodes) {
  for (const char* name : {"n2", "n3", "n4"}) world.remove(api::Kind::Slice, std::string(name) + "-slice-0");
  ASSERT_EQ(cordon("all", {.filter = {.driver = driver}}), "Rule");
  world.remove(api::Kind::Slice, "n1-slice-0");
  world.settle();
  world.put(slice("n1", gpus("n1", 4)), slice("n2", gpus("n2", 4)));
  world.settle();
  EXPECT_THAT(world.offered("n1"), IsEmpty());
  EXPECT_THAT(world.offered("n2"), SizeIs(4));
}

TEST_F(SafetyLimit, IsNotUsedUpByWhatWasOverridden) {
  ASSERT_EQ(cordon("rack-1", {.node = "n1"}, true), "Rule");
  ASSERT_EQ(cordon("rack-2", {.node = "n2"}, true), "Rule");
  EXPECT_EQ(cordon("one-more", {.ids = {"GPU-n3-0"}}), "Rule");
}

TEST_F(SafetyLimit, DoesNotGiveOneTaintsRoomToAnotherBeforeItsStatusIsStored) {
  plan::Coverage coverage({25});
  plan::StaleKeys stale;
  const auto add = [&](const api::DeviceTaint& taint) {
    coverage.refresh(world.fleet, world.fleet.apply({taint}), world.now, stale);
    coverage.commit();
  };
  add(device_taint("z", {.node = "n1"}));
  add(device_taint("a", {.node = "n2"}));
  EXPECT_EQ(coverage.taints().at("z").state, plan::TaintState::Active);
  EXPECT_EQ(coverage.taints().at("a").state, plan::TaintState::OverLimit);
}

TEST_F(SafetyLimit, CountsTheCardsOfANodeThatIsBeingUpgradedEvenWhileTheyAreUnpublished) {
  api::Node upgraded = node("n1");
  api::set_operation_record(upgraded.meta, {.owner = "u", .cards = plan::cards_on(world.fleet, "n1", {})});
  world.put(api::Upgrade{.meta = {.name = "u"}}, upgraded);
  world.remove(api::Kind::Slice, "n1-slice-0");
  EXPECT_EQ(cordon("a", {.ids = {"GPU-n2-0"}}), "!OverLimit");
  EXPECT_THAT(world.fleet.taints().at("a").status.condition("Blocked")->message, StartsWith("5 of 16 cards"));
  world.put(node("n1"), slice("n1", gpus("n1", 4)));
  world.settle();
  EXPECT_EQ(world.condition("a", "Enforced"), "Rule");
}

class Limits : public testing::Test {
 protected:
  Limits() { world.put(slice("n1", gpus("n1", 4)), slice("n2", gpus("n2", 4))); }

  std::string add(const std::string& name, api::DeviceSelector selector, bool override_limit = false) {
    api::DeviceTaint taint = device_taint(name, std::move(selector));
    taint.meta.created = world.now += 1s;
    taint.spec.override_limit = override_limit;
    world.put(taint);
    world.settle();
    return world.condition(name, "Blocked");
  }

  World world{taint_rules, plan::Limit{25}};
};

TEST_F(Limits, BlockTheNewestUntilThereIsRoom) {
  EXPECT_EQ(add("c", {.ids = {"GPU-n1-0"}}), "!NotBlocked");
  EXPECT_EQ(add("b", {.ids = {"GPU-n2-0"}}), "!NotBlocked");
  EXPECT_EQ(add("a", {.ids = {"GPU-n2-1"}}), "OverLimit");
  EXPECT_THAT(world.offered("n2"), Contains("gpu-1"));
  EXPECT_EQ(world.view("n2/gpu-1").state, fleet::State::Free);

  world.remove(api::Kind::DeviceTaint, "c");
  world.settle();
  EXPECT_THAT(world.offered("n2"), Not(Contains("gpu-1")));
}

TEST_F(Limits, LetOneNodeGoWhole) {
  EXPECT_EQ(add("node", {.node = "n1"}), "!NotBlocked");
  EXPECT_EQ(add("again", {.ids = {"GPU-n1-0"}}), "!NotBlocked");
  EXPECT_EQ(add("more", {.ids = {"GPU-n2-0"}}), "OverLimit");
  EXPECT_EQ(add("forced", {.all = true}, true), "!NotBlocked");
}

TEST_F(Limits, DoNotReleaseABadGpuWhenTheFleetShrinks) {
  add("a", {.ids = {"GPU-n1-0"}});
  add("b", {.ids = {"GPU-n2-0"}});
  world.put(slice("n1", gpus("n1", 1)), slice("n2", gpus("n2", 1)));
  world.settle();
  EXPECT_EQ(world.condition("b", "Enforced"), "Rule");
}

TEST_F(Limits, AreCheckedAgainWhenASelectorWidens) {
  add("a", {.ids = {"GPU-n1-0"}});
  api::DeviceTaint taint = world.fleet.taints().at("a");
  taint.spec.selector = {.all = true};
  world.put(taint);
  world.settle();
  EXPECT_EQ(world.condition("a", "Blocked"), "OverLimit");
}

TEST(HeldCards, AreAllListedBeforeAnyFurtherPartition) {
  World world;
  for (int index = 0; index < 30; ++index) {
    api::Slice partitioned = slice(fmt::format("n{}", index), {});
    for (int part = 0; part < 100; ++part)
      partitioned.spec.devices.push_back(partition(fmt::format("mig-{}", part), fmt::format("GPU-{}", index)));
    world.put(partitioned);
  }
  std::set<std::string> cards;
  for (const api::DeviceIdentity& device :
       plan::devices_to_list(fleet::select(api::DeviceSelector{.all = true}, world.fleet)))
    cards.insert(device.card());
  EXPECT_THAT(cards, SizeIs(30));
}

}  // namespace
}  // namespace dray::test
