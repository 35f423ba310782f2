// Taints that select by class and CEL, DeviceTaintRules that dray did not make, and a scheduler that ignores taints.

#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using api::Kind;
using fleet::State;

RC_GTEST_PROP(Selectors, AnswerForADeviceAsIfTheyHadSeenNoOther, ()) {
  constexpr std::array terms{"device.attributes['a.io'].x == 1",
                             "has(device.attributes['b.io'].x)",
                             "device.attributes['a.io'].?y.orValue(0) == 1",
                             "'b.io' in device.attributes",
                             "size(device.attributes['a.io']) == 1",
                             "device.attributes.exists(d, d == 'b.io')",
                             "device.capacity['a.io'].m.isInteger()",
                             "device.driver == 'a.io'",
                             "device.allowMultipleAllocations"};
  const std::string source = fmt::format("{} {} {}", pick_from(terms), pick(2) == 0 ? "&&" : "||", pick_from(terms));
  const auto used = must(fleet::Expression::compile(source));
  api::Device device;
  std::string owner = "a.io";
  // One change at a time, so that a device is much like the one before.
  for (int step = 0; step < 40; ++step) {
    constexpr std::array names{"x", "y", "a.io/x", "b.io/x"};
    constexpr std::array amounts{"1", "1.0"};
    const int change = pick(6);
    if (change <= 1) device.attributes.edit()[pick_from(names)] = std::int64_t{pick(2)};
    if (change == 2) device.attributes.edit().erase(pick_from(names));
    if (change == 3) device.capacity.edit()["m"].value = must(Quantity::parse(pick_from(amounts)));
    if (change == 4) device.shareable = !device.shareable;
    if (change == 5) owner = pick(2) == 0 ? "a.io" : "b.io";
    const Result<bool> fresh = must(fleet::Expression::compile(source)).test(owner, device);
    const Result<bool> answer = used.test(owner, device);
    RC_ASSERT(answer.has_value() == fresh.has_value());
    RC_ASSERT(answer.value_or(false) == fresh.value_or(false));
  }
}

class TaintSelectors : public testing::Test {
 protected:
  TaintSelectors() {
    devices[0].attributes.edit().emplace("bad", true);
    devices[1].attributes.edit().emplace("bad", false);
    world.put(node("n1"), slice("n1", devices), api::DeviceClass{{.name = "bad"}, by_cel("g.bad").filter.selectors});
  }

  [[nodiscard]] std::size_t evictions() const { return world.plan_of("t").drain.evictions.size(); }

  void allocate_after(Duration time, const std::string& name, Duration waited = {}) {
    world.pass(time);
    api::Claim late = claim(name, "n1/gpu-0", {name});
    late.meta.created = world.now;
    api::Pod placed = pod(name, name);
    placed.meta.created = world.now - waited;
    world.put(late, placed);
  }

  std::vector<api::Device> devices = gpus("n1", 2);
  World world{{.rules = true, .slice_taints = true, .server_minor = 34}};
};

TEST_F(TaintSelectors, BecomeRulesByNameAndSeePatchedValues) {
  world.put(device_taint("t", by_cel("has(device.attributes['example.com'].tier)")),
            tier_patch("p", "scrap", {.ids = {"GPU-n1-1"}}));
  world.settle();
  ASSERT_THAT(world.fleet.rules(), SizeIs(1));
  EXPECT_TRUE(world.fleet.rules().begin()->second.selector == (api::DeviceFilter{driver, "n1", "gpu-1"}));
}

TEST_F(TaintSelectors, KeepHoldOfAnAllocatedDeviceWhoseSliceAndNodeAreMissing) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  world.run_pod(pod("b", "cb"), "n1/gpu-1");
  world.put(device_taint("t", {.filter = {.device_class = "bad"}}, Effect::NoExecute));
  world.settle();
  world.remove(Kind::Slice, "n1-slice-0");
  world.remove(Kind::Node, "n1");
  world.settle();
  ASSERT_EQ(evictions(), 1);
  EXPECT_EQ(world.plan_of("t").drain.evictions[0].pod.name, "a");

  world.remove(Kind::Claim, "ca");
  world.settle();
  EXPECT_THAT(world.fleet.taints().at("t").status.devices, IsEmpty());
}

TEST_F(TaintSelectors, NeverTakeAnErrorForNoMatch) {
  world.put(device_taint("t", {.filter = {.device_class = "bad"}}));
  world.settle();
  world.remove(Kind::DeviceClass, "bad");
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
  EXPECT_EQ(world.condition("t", "SelectorError"), "EvaluationFailed");

  world.put(api::DeviceClass{{.name = "bad"}, {{"false"}}});
  world.settle();
  EXPECT_THAT(world.offered("n1"), SizeIs(2));
}

TEST_F(TaintSelectors, KeepACardThatIsRenamedWhileTheyCannotBeEvaluated) {
  world.put(device_taint("t", {.filter = {.device_class = "bad"}}));
  world.settle();
  world.remove(Kind::DeviceClass, "bad");
  world.settle();
  devices[0].name = "gpu-7";
  world.put(slice("n1", devices));
  world.settle();
  EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
}

TEST_F(TaintSelectors, NameAnUnreadableTaintThatKeepsThemFromThePool) {
  world.features.rules = false;
  world.put(device_taint("old", by_cel("g.bad")));
  world.settle();
  world.put(api::Unreadable{Kind::DeviceTaint, {.name = "old"}, "bad expiry"}, device_taint("t", by_cel("!g.bad")));
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!WriteFailed");
  EXPECT_THAT(world.fleet.taints().at("t").status.condition("Enforced")->message, HasSubstr("DeviceTaint/old"));
}

TEST_F(TaintSelectors, ThatDoNotCompileAreReported) {
  world.put(device_taint("t", by_cel("g.bad &&")));
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!Invalid");
}

TEST_F(TaintSelectors, WithEffectNoneOnlyReport) {
  world.put(device_taint("t", by_cel("g.bad"), Effect::None));
  EXPECT_THAT(world.settle(), SizeIs(1));
  EXPECT_EQ(world.fleet.taints().at("t").status.devices.at(0).key.name, "gpu-0");
}

TEST_F(TaintSelectors, InStockRulesTakeAnErrorForNoMatch) {
  devices[1].attributes.edit().erase("bad");
  world.put(slice("n1", devices),
            api::Rule{{.name = "r"}, by_cel("g.bad").filter, {.key = "k", .effect = Effect::NoSchedule}});
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Cordoned);
  EXPECT_EQ(world.view("n1/gpu-1").state, State::Free);
}

TEST_F(TaintSelectors, StockRulesEvictAsTheirServerVersionDoes) {
  api::Claim tolerant = claim("ca", "n1/gpu-0", {"a"});
  tolerant.requests.edit()[0].tolerations = {{.op = api::Toleration::Operator::Exists, .effect = Effect::NoExecute}};
  world.put(
      tolerant,
      api::Rule{.meta = {.name = "r"}, .taint = {.key = "k", .effect = Effect::NoExecute}, .has_selector = false});
  world.provenance.server_minor = 34;
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Draining) << "the toleration was not copied into the allocation";
  world.provenance.server_minor = 35;
  EXPECT_EQ(world.view("n1/gpu-0").state, State::Cordoned) << "an absent selector blocks, but no longer evicts";

  world.remove(Kind::Slice, "n1-slice-0");
  EXPECT_THAT(world.view("n1/gpu-0").taints, SizeIs(1));
  world.provenance.server_minor = 34;
  EXPECT_THAT(world.view("n1/gpu-0").taints, IsEmpty());
}

TEST_F(TaintSelectors, ALateAllocationProvesThatTheSchedulerIgnoresTaints) {
  world.put(device_taint("t", {.ids = {"GPU-n1-0"}}, Effect::NoExecute));
  world.settle();
  allocate_after(1s, "racing");
  EXPECT_FALSE(world.plan_of("t").status.scheduler_ignores_taints);
  EXPECT_EQ(evictions(), 0);
  world.pass(4s);
  EXPECT_EQ(evictions(), 1);

  allocate_after(1s, "late");
  EXPECT_TRUE(world.plan_of("t").status.scheduler_ignores_taints);
  EXPECT_EQ(evictions(), 0);
}

TEST_F(TaintSelectors, APodThatIsOlderThanTheTaintProvesNothing) {
  world.put(device_taint("t", {.ids = {"GPU-n1-0"}}, Effect::NoExecute));
  world.settle();
  allocate_after(1min, "slow", 61s);
  EXPECT_FALSE(world.plan_of("t").status.scheduler_ignores_taints);
  EXPECT_EQ(evictions(), 1);
}

TEST_F(TaintSelectors, AToleratingClaimProvesNothing) {
  world.put(device_taint("t", {.ids = {"GPU-n1-0"}}));
  world.settle();
  allocate_after(1min, "a");
  api::Claim tolerant = world.fleet.claims().begin()->second;
  tolerant.requests.edit()[0].tolerations = {{.op = api::Toleration::Operator::Exists}};
  world.put(tolerant);
  EXPECT_FALSE(world.plan_of("t").status.scheduler_ignores_taints);
}

}  // namespace
}  // namespace dray::test
