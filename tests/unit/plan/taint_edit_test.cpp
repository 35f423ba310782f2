#include "plan/taint/edit.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;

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
  const api::DeviceTaintSpec second = apply_request({.reason = "burn-in",
                                                     .expires_at = world.now + 1s,
                                                     .eviction = plan::EvictionRequest{.ignore_budgets_after = 5min}})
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

TEST(TaintEdits, ARepeatedDrainKeepsItsDeadlinesAndTheirConsentUnlessToldOtherwise) {
  World world;
  const auto drain = [&](const plan::EvictionRequest& eviction) {
    const plan::TaintRequest request{.taint = {.key = "k", .effect = Effect::NoExecute}, .eviction = eviction};
    api::DeviceTaint taint = plan::plan_taint_edit(world.fleet, {.node = "n1"}, request, world.now).taint;
    taint.status.evicting_since = start_of_test;
    world.put(taint);
    world.now += 1h;
    return taint.spec.eviction;
  };
  const plan::EvictionRequest first{.consent = {.force = true}, .wait_for_jobs = 6h, .ignore_budgets_after = 8h};
  const api::EvictionPolicy policy = drain(first);
  EXPECT_EQ(drain({}), policy);
  EXPECT_EQ(drain(first), policy) << "the same command again";

  const api::EvictionPolicy sooner = drain({.wait_for_jobs = 30min});
  EXPECT_EQ(sooner.wait_for_jobs_from, start_of_test + 3h);
  EXPECT_EQ(sooner.ignore_budgets_after, 8h);
  EXPECT_EQ(drain({.consent = {.force = false}, .wait_for_jobs = 0s, .keeps_to_budgets = true}), api::EvictionPolicy{});

  drain({.consent = {.force = true}});
  EXPECT_FALSE(drain({}).consent.force) << "without a deadline, the latest drain's consent counts";
}

TEST(TaintEdits, KeepAPlanApartFromWhatIsInForce) {
  World world;
  const auto apply_request = [&](Effect effect, std::optional<Time> start) {
    const plan::TaintRequest request{.taint = {.key = "k", .effect = effect}, .start_at = start};
    const api::DeviceTaint taint = plan::plan_taint_edit(world.fleet, {.node = "n1"}, request, world.now).taint;
    world.put(taint);
    return taint.meta.name;
  };
  const std::string planned = apply_request(Effect::NoExecute, world.now + 72h);
  const std::string today = apply_request(Effect::NoSchedule, std::nullopt);
  EXPECT_EQ(apply_request(Effect::NoExecute, world.now + 96h), planned);
  ASSERT_THAT(world.fleet.taints(), SizeIs(2));
  EXPECT_EQ(world.fleet.taints().at(planned).spec.start_at, world.now + 96h);
  EXPECT_TRUE(world.fleet.taints().at(today).spec.applies_at(world.now));

  EXPECT_NE(apply_request(Effect::NoSchedule, world.now + 1h), planned);
  EXPECT_EQ(world.fleet.taints().at(planned).spec.start_at, world.now + 96h) << "a planned cordon moves no drain";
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
