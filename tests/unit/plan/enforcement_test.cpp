
#include "base/lookup.h"
#include "base/text.h"
#include "plan/overlay/overlay.h"
#include "plan/taint/edit.h"
#include "plan/taint/leftovers.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using api::Kind;

constexpr api::Features hiding_overlays{.server_minor = 34};
constexpr api::Features tainting_overlays{.slice_taints = true, .per_device_nodes = true, .server_minor = 36};
constexpr api::Features taint_rules{.rules = true, .slice_taints = true, .server_minor = 34};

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
  network.spec.node.clear();
  world.put(network, device_taint("t", {.ids = {"GPU-fabric-0"}}, Effect::NoExecute));
  world.run_pod(pod("a", "c"), "fabric/gpu-0");
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!PoolNotOverlayable");
  EXPECT_THAT(world.plan_of("t").drain.evictions, IsEmpty());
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

  world.remove(Kind::DeviceTaint, "c");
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

TEST(TaintEdits, EscalateOneCordonAndNeverCallOffADrain) {
  World world;
  const auto apply_request = [&](Effect effect, std::string reason, const char* id) {
    const plan::TaintRequest request{.taint = {.key = "dray.dev/cordoned", .effect = effect},
                                     .reason = std::move(reason),
                                     .only_escalate = true,
                                     .user = "ada"};
    const plan::TaintEdit edit = plan::plan_taint_edit(world.fleet, {.ids = {id}}, request, world.now);
    if (edit.write) world.perform(*edit.write);
    return edit.write.has_value();
  };
  EXPECT_TRUE(apply_request(Effect::NoSchedule, "Xid 79", "GPU-A"));
  EXPECT_TRUE(apply_request(Effect::NoExecute, "", "gpu-a"));
  EXPECT_FALSE(apply_request(Effect::NoSchedule, "Xid 79", "GPU-A"));
  ASSERT_THAT(world.fleet.taints(), SizeIs(1));
  const api::DeviceTaint& taint = world.fleet.taints().begin()->second;
  EXPECT_EQ(taint.spec.taint.effect, Effect::NoExecute);
  EXPECT_EQ(taint.spec.reason, "Xid 79");
  EXPECT_EQ(taint.meta.annotation(api::keys::requested_by), "ada");
}

TEST(TaintEdits, ASecondRequestTakesNothingFromTheFirst) {
  World world;
  const auto apply_request = [&](plan::TaintRequest request) {
    request.taint = {.key = "k", .effect = Effect::NoExecute};
    api::DeviceTaint taint = plan::plan_taint_edit(world.fleet, {.node = "n1"}, request, world.now).taint;
    taint.status.evicting_since = start_of_test;
    world.put(taint);
    return taint;
  };
  apply_request({.reason = "RMA", .expires_at = world.now + 2h, .user = "first"});
  world.now += 10min;
  const api::DeviceTaintSpec second =
      apply_request({.reason = "burn-in", .expires_at = world.now + 1s, .eviction = {.ignore_budgets_after = 5min}})
          .spec;
  EXPECT_EQ(second.reason, "RMA; burn-in");
  EXPECT_EQ(second.expires_at, start_of_test + 2h);
  EXPECT_EQ(second.eviction.ignore_budgets_after, 5min);
  EXPECT_EQ(second.eviction.ignore_budgets_from, start_of_test + 10min);

  world.now += 2h;
  const api::DeviceTaint revived = apply_request({.reason = "again", .user = "third"});
  EXPECT_EQ(revived.spec.reason, "again");
  EXPECT_EQ(revived.meta.annotation(api::keys::requested_by), "third");
  EXPECT_FALSE(apply_request({.expires_at = world.now + 1s}).spec.expires_at);
}

TEST(TaintEdits, LiftOnlyWhatCoversNothingButTheTarget) {
  World world;
  world.put(slice("n1", {gpu("gpu-0", "A"), partition("mig-0", "A"), gpu("gpu-1", "B")}));
  for (const auto& [name, selector] : api::Named<api::DeviceSelector>{{"card", {.ids = {"A"}}},
                                                                      {"partition", {.filter = {.device = "mig-0"}}},
                                                                      {"node", {.node = "n1"}},
                                                                      {"with-absent-card", {.ids = {"A", "AWAY"}}}}) {
    api::DeviceTaint taint = device_taint(name, selector);
    taint.spec.taint.key = "k";
    world.put(taint);
  }
  std::vector<std::string> lifted;
  for (const auto& taint :
       plan::taints_to_remove(world.fleet, must(fleet::resolve(world.fleet, {.targets = {"n1/gpu-0"}})), {"k"})) {
    lifted.push_back(taint.meta.name);
  }
  EXPECT_THAT(lifted, ElementsAre("card", "partition"));
}

}  // namespace
}  // namespace dray::test
