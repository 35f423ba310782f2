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
