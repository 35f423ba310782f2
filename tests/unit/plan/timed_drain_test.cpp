// Drains that wait for jobs, start later, override tolerations, or go by the labels of nodes.

#include "plan/drain/notices.h"
#include "plan/drain/timed_drains.h"
#include "plan/node/order_request.h"
#include "plan/node/orders.h"
#include "support/plugin_nodes.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using testing::EndsWith;

api::Pod job_pod(const std::string& name) {
  api::Pod made = pod(name, name);
  made.can_finish = true;
  return made;
}

api::Node in_rack(api::Node made, const std::string& rack) {
  made.meta.labels["rack"] = rack;
  return made;
}

api::LabelSelector rack(const std::string& name) { return {{.key = "rack", .values = {name}}}; }

std::vector<std::string> evicted_by(const plan::Drain& drain) {
  std::vector<std::string> names;
  names.reserve(drain.evictions.size());
  for (const api::Eviction& each : drain.evictions) names.push_back(each.pod.name);
  return names;
}

class TimedDrains : public testing::Test {
 protected:
  TimedDrains() { world.put(node("n1"), slice("n1", gpus("n1", 4))); }

  void drain(api::EvictionPolicy policy, std::optional<Time> start = std::nullopt) {
    api::DeviceTaint taint = device_taint("t", {.node = "n1"}, Effect::NoExecute);
    taint.spec.eviction = policy;
    taint.spec.start_at = start;
    world.put(taint);
    world.settle();
  }

  void pass(Duration time) {
    world.pass(time);
    world.settle();
  }

  [[nodiscard]] plan::Drain drain() const { return world.plan_of("t").drain; }
  [[nodiscard]] const api::DeviceTaintStatus& status() const { return world.fleet.taints().at("t").status; }

  World world;
};

TEST_F(TimedDrains, MoveServicesAtOnceAndJobsAtTheirDeadline) {
  world.run_pod(job_pod("job"), "n1/gpu-0");
  world.run_pod(pod("service", "service"), "n1/gpu-1");
  drain({.wait_for_jobs = 6h});
  EXPECT_THAT(world.offered("n1"), IsEmpty());
  EXPECT_THAT(evicted_by(drain()), ElementsAre("service"));
  EXPECT_EQ(status().pods.front().deadline, start_of_test + 6h);
  EXPECT_EQ(world.condition("t", "Blocked"), "!NotBlocked");
  EXPECT_EQ(world.condition("t", "Ready"), "!PodsLeft");

  pass(6h - 1ms);
  EXPECT_THAT(evicted_by(drain()), ElementsAre("service"));
  EXPECT_EQ(world.plan_of("t").revisit, start_of_test + 6h);
  pass(1ms);
  EXPECT_THAT(evicted_by(drain()), ElementsAre("job", "service"));
}

TEST_F(TimedDrains, GiveAJobThatCameLaterItsWholeTime) {
  drain({.wait_for_jobs = 6h});
  pass(1h);
  api::Pod late = job_pod("late");
  late.bound_at = world.now;
  world.run_pod(late, "n1/gpu-0");
  EXPECT_EQ(drain().holders.at(0).deadline, start_of_test + 7h);
}

TEST_F(TimedDrains, NeedConsentOnlyAtTheDeadlineAndSaySoFromTheStart) {
  api::Pod bare = job_pod("bare");
  bare.meta.owners.clear();
  world.run_pod(bare, "n1/gpu-0");
  drain({.wait_for_jobs = 1h});
  EXPECT_THAT(status().pods.at(0).message, EndsWith("after that it is evicted only with --force"));
  pass(1h);
  EXPECT_THAT(evicted_by(drain()), IsEmpty());
  EXPECT_EQ(world.condition("t", "Blocked"), "NoController");
}

TEST_F(TimedDrains, ShowWhenABudgetWillBeIgnored) {
  world.run_pod(pod("a", "a"), "n1/gpu-0");
  world.put(budget(0));
  drain({.ignore_budgets_after = 15min});
  EXPECT_THAT(status().pods.at(0).message, EndsWith("it is deleted anyway at " + format_time(start_of_test + 15min)));
  EXPECT_EQ(plan::deadlines_in(world.fleet, world.now).at({"ml", "a"}).time, start_of_test + 15min);
}

TEST_F(TimedDrains, ThatArePlannedChangeNothingAndListWhomTheyWouldHit) {
  world.run_pod(job_pod("job"), "n1/gpu-0");
  world.run_pod(pod("service", "service"), "n1/gpu-1");
  drain({.wait_for_jobs = 2h}, start_of_test + 72h);
  EXPECT_THAT(world.offered("n1"), SizeIs(4));
  EXPECT_EQ(world.view("n1/gpu-2").state, fleet::State::Free);
  EXPECT_THAT(evicted_by(drain()), IsEmpty());
  EXPECT_EQ(world.condition("t", "Ready"), "!Planned");
  EXPECT_THAT(status().pods, SizeIs(2));
  const auto deadlines = plan::deadlines_in(world.fleet, world.now);
  EXPECT_EQ(deadlines.at({"ml", "service"}).time, start_of_test + 72h);
  EXPECT_EQ(deadlines.at({"ml", "job"}).time, start_of_test + 74h);

  pass(72h);
  EXPECT_THAT(world.offered("n1"), IsEmpty());
  EXPECT_THAT(evicted_by(drain()), ElementsAre("service"));
  EXPECT_EQ(status().pods.front().deadline, start_of_test + 74h);
}

TEST(EvictTolerating, EvictsAPodWithABlanketTolerationAndHidesTheCardFromItsReplacement) {
  for (const api::Features features : {hiding_overlays, tainting_overlays, taint_rules}) {
    World world(features);
    world.put(node("n1"), slice("n1", gpus("n1", 2)), pod("a", "a"));
    api::Claim tolerant = claim("a", "n1/gpu-0", {"a"});
    tolerant.allocations.at(0).tolerations = {{.op = api::Toleration::Operator::Exists}};
    api::DeviceTaint taint = device_taint("t", {.ids = {"GPU-n1-0"}}, Effect::NoExecute);
    world.put(tolerant, taint);
    world.settle();
    EXPECT_THAT(world.plan_of("t").drain.holders.at(0).message, HasSubstr("--evict-tolerating"));

    taint = world.fleet.taints().at("t");
    taint.spec.eviction.evict_tolerating = true;
    world.put(taint);
    world.settle();
    EXPECT_THAT(evicted_by(world.plan_of("t").drain), ElementsAre("a"));
    ASSERT_THAT(world.pool("n1").overlay_in_force(), SizeIs(1));
    EXPECT_FALSE(fleet::find_published(world.pool("n1").overlay_in_force(), "gpu-0"));
    EXPECT_THAT(world.offered("n1"), ElementsAre("gpu-1"));
  }
}

TEST(Notices, AreWrittenOnceAndTakenBack) {
  const plan::Notice notice{start_of_test + 6h, "of a fault"};
  const auto first = plan::plan_notice(job_pod("job"), &notice, start_of_test).value_or(plan::NoticePlan{});
  EXPECT_EQ(first.event.message, "Must finish by " + format_time(notice.deadline) + ", because of a fault");
  const api::Pod told = with_deadline(job_pod("job"), first.write.deadline);
  EXPECT_FALSE(plan::plan_notice(told, &notice, start_of_test));
  const auto withdrawal = plan::plan_notice(told, nullptr, start_of_test);
  EXPECT_TRUE(withdrawal && !withdrawal->write.deadline);
}

TEST(NodeLabelSelector, FollowsTheNodesThatGetAndLoseTheLabel) {
  for (const api::Features features : {hiding_overlays, taint_rules}) {
    World world(features);
    world.put(in_rack(node("n1"), "r1"), in_rack(node("n2"), "r2"), slice("n1", gpus("n1", 1)),
              slice("n2", gpus("n2", 1)));
    world.put(device_taint("t", {.node_labels = rack("r1")}));
    world.settle();
    EXPECT_THAT(world.offered("n1"), IsEmpty());
    EXPECT_THAT(world.offered("n2"), SizeIs(1));
    world.put(in_rack(node("n1"), "r2"), in_rack(node("n2"), "r1"));
    world.settle();
    EXPECT_THAT(world.offered("n1"), SizeIs(1));
    EXPECT_THAT(world.offered("n2"), IsEmpty());
  }
}

TEST(NodeLabelSelector, IsNotInForceWhileOneOfItsNodesHasAPluginAndNoAgent) {
  World world;
  world.put(in_rack(node("n1"), "r1"), slice("n1", gpus("n1", 1)), in_rack(plugin_node("p1", 2), "r1"));
  world.put(device_taint("t", {.node_labels = rack("r1")}, Effect::NoExecute));
  world.settle();
  world.pass(1min);
  world.settle();
  EXPECT_THAT(world.offered("n1"), IsEmpty());
  EXPECT_EQ(world.condition("t", "Enforced"), "!NoAgent");
  EXPECT_EQ(world.condition("t", "Drained"), "!NotEnforced");
}

/// Eight nodes of one GPU each, two to a rack, under a limit of 25%.
class NodeOrders : public testing::Test {
 protected:
  NodeOrders() {
    for (int index = 0; index < 8; ++index) {
      const std::string name = fmt::format("n{}", index);
      world.put(in_rack(node(name), fmt::format("r{}", index / 2)), slice(name, gpus(name, 1)));
    }
  }

  void plan_drain_of(const std::string& rack_name, Duration delay, Duration wait_for_jobs = {}) {
    const plan::OrderRequest request{.user = "admin",
                                     .start_at = world.now + delay,
                                     .node_labels = rack(rack_name),
                                     .drain = plan::NodeDrainRequest{.wait_for_jobs = wait_for_jobs}};
    for (auto [name, each] : api::Named<api::Node>(world.fleet.nodes())) {
      if (!api::matches(request.node_labels, each.meta.labels)) continue;
      api::set_order(each.meta, api::keys::planned_order, plan::order_for(each, request, world.now));
      world.put(each);
    }
  }

  [[nodiscard]] plan::OrderPlan plan_of(const std::string& name) const {
    const plan::Coverage coverage = plan::Coverage::of(world.fleet, {25}, world.now);
    return plan::plan_orders(world.fleet, world.fleet.nodes().at(name), coverage.verdict_on_due_order(name), {},
                             world.now);
  }

  /// Returns the nodes that are cordoned afterwards.
  std::vector<std::string> pass(Duration time) {
    world.now += time;
    std::vector<std::string> cordoned;
    for (const auto& [name, before] : api::Named<api::Node>(world.fleet.nodes())) {
      for (const api::Write& write : plan_of(name).writes) world.perform(write);
      if (world.fleet.nodes().at(name).unschedulable) cordoned.push_back(name);
    }
    return cordoned;
  }

  void run_on_n0(api::Pod made) {
    made.node = "n0";
    world.run_pod(std::move(made), "n0/gpu-0");
  }

  void set_unschedulable(const std::string& name, bool is_cordoned) {
    api::Node changed = world.fleet.nodes().at(name);
    changed.unschedulable = changed.cordon_is_foreign = is_cordoned;
    world.put(changed);
  }

  World world{{}, {25}};
};

TEST_F(NodeOrders, StartOnTimeAndGiveJobsTheirTimeFromThen) {
  run_on_n0(job_pod("job"));
  plan_drain_of("r0", 72h, 2h);
  EXPECT_THAT(pass(72h - 1s), IsEmpty());
  EXPECT_THAT(pass(10min + 1s), ElementsAre("n0", "n1"));
  EXPECT_EQ(plan_of("n0").notices.at({"ml", "job"}).deadline, world.now + 2h);
  EXPECT_THAT(evicted_by(plan_of("n0").drain), IsEmpty());
  pass(2h);
  EXPECT_THAT(evicted_by(plan_of("n0").drain), ElementsAre("job"));
}

TEST_F(NodeOrders, ShareTheLimitAndStartWholeOrNotAtAll) {
  plan_drain_of("r1", 1h);
  plan_drain_of("r0", 1h);
  EXPECT_THAT(pass(1h), ElementsAre("n0", "n1"));
  EXPECT_THAT(api::planned_order_of(world.fleet.nodes().at("n3")).value_or(api::NodeOrder{}).held_back,
              StartsWith("4 of 8 cards"));
  world.put(device_taint("t", {.node = "n7"}));
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!OverLimit");

  world.remove(api::Kind::DeviceTaint, "t");
  set_unschedulable("n0", false);
  EXPECT_THAT(pass(1s), ElementsAre("n1"));
  set_unschedulable("n1", false);
  EXPECT_THAT(pass(1s), ElementsAre("n2", "n3"));
}

TEST_F(NodeOrders, AreVoidOnceTheirCordonHasBeenLifted) {
  run_on_n0(pod("service", "service"));
  plan_drain_of("r0", 1s);
  pass(1s);
  ASSERT_THAT(evicted_by(plan_of("n0").drain), SizeIs(1));
  set_unschedulable("n0", false);
  EXPECT_THAT(evicted_by(plan_of("n0").drain), IsEmpty());
  set_unschedulable("n0", true);
  EXPECT_THAT(evicted_by(plan_of("n0").drain), IsEmpty()) << "the new cordon is someone else's";
}

TEST_F(NodeOrders, DoNotEvictAPodThatTestsTheNodeAfterItsDrain) {
  plan_drain_of("r0", 1s);
  pass(1s);
  pass(1min);
  run_on_n0(pod("burn-in", "burn-in"));
  EXPECT_THAT(evicted_by(plan_of("n0").drain), IsEmpty());
}

TEST_F(NodeOrders, KeepTheirDeadlineWhenTheDrainIsRepeated) {
  run_on_n0(job_pod("job"));
  plan_drain_of("r0", 1s, 6h);
  pass(1s);
  const Time start = world.now;
  pass(1h);
  const auto deadline_after = [&](std::optional<Duration> wait) {
    const plan::OrderRequest request{.drain = plan::NodeDrainRequest{.wait_for_jobs = wait}};
    const api::NodeOrder order = plan::order_for(world.fleet.nodes().at("n0"), request, world.now);
    return plan::expected_drain(world.fleet, "n0", order, world.now).holders.at(0).deadline;
  };
  EXPECT_EQ(deadline_after(std::nullopt), start + 6h);
  EXPECT_EQ(deadline_after(6h), start + 6h);
  EXPECT_EQ(deadline_after(30min), world.now + 30min);
  EXPECT_EQ(deadline_after(0s), std::nullopt);
}

class AmendedOrders : public testing::Test {
 protected:
  void drain_now(const plan::NodeDrainRequest& drain) {
    plan::start_order(n1, plan::order_for(n1, {.user = "admin", .drain = drain}, now));
  }

  void plan_rack(Duration delay, const plan::NodeDrainRequest& drain) {
    const plan::OrderRequest request{
        .user = "admin", .start_at = now + delay, .node_labels = rack("r1"), .drain = drain};
    api::set_order(n1.meta, api::keys::planned_order, plan::order_for(n1, request, now));
  }

  [[nodiscard]] api::OrderedDrain drain_after(const plan::NodeDrainRequest& drain) const {
    return plan::order_for(n1, {.drain = drain}, now).drain.value_or(api::OrderedDrain{});
  }

  api::Node n1 = node("n1");
  Time now = start_of_test;
};

TEST_F(AmendedOrders, KeepTheirConsentOnlyForTheSamePods) {
  const api::LabelSelector tests{{.key = "app", .values = {"test"}}};
  drain_now({.rules = {.grace_period = 300s}, .consent = {.force = true}, .pod_selector = tests, .wait_for_jobs = 6h});
  EXPECT_TRUE(drain_after({.pod_selector = tests}).rules.consent.force);
  const api::OrderedDrain wider = drain_after({});
  EXPECT_FALSE(wider.rules.consent.force);
  EXPECT_EQ(wider.rules.grace_period, 300s);
  EXPECT_EQ(wider.deadline(), now + 6h);
}

TEST_F(AmendedOrders, KeepTheEarlierDeadlineAndAllConsentWhenAPlanStarts) {
  drain_now({.consent = {.force = true}, .wait_for_jobs = 2h});
  plan_rack(1h, {.consent = {.delete_empty_dir_data = true}, .wait_for_jobs = 6h});
  plan::start_plan_if_due(n1, now += 1h);
  EXPECT_FALSE(api::planned_order_of(n1));
  EXPECT_EQ(drain_after({}).deadline(), start_of_test + 2h);
  EXPECT_EQ(drain_after({}).rules.consent, (api::Consent{.force = true, .delete_empty_dir_data = true}));
}

TEST_F(AmendedOrders, NeverGetAheadOfAPlanByAccident) {
  plan_rack(1h, {.wait_for_jobs = 2h});
  const plan::OrderRequest again{.node_labels = rack("r1"), .drain = plan::NodeDrainRequest{}};
  EXPECT_FALSE(plan::check_against_plan(n1, again, now));
  EXPECT_FALSE(plan::check_against_plan(n1, {.start_at = now + 10min}, now)) << "a cordon would move the drain";
  EXPECT_TRUE(plan::check_against_plan(n1, {.drain = plan::NodeDrainRequest{}}, now));

  now += 61min;
  EXPECT_TRUE(plan::check_against_plan(n1, again, now));
  EXPECT_EQ(drain_after({}).deadline(), now + 2h) << "the plan is due, though no controller has started it";
}

TEST_F(AmendedOrders, DoNotPassToALaterCordonBySomeoneElse) {
  n1.unschedulable = n1.cordon_is_foreign = true;
  n1.taints = {api::cordon_taint()};
  n1.taints.front().time_added = now - 1h;
  drain_now({.wait_for_jobs = 6h});
  EXPECT_TRUE(api::current_order_of(n1));
  n1.taints.front().time_added = now + 1h;
  EXPECT_FALSE(api::current_order_of(n1));
}

}  // namespace
}  // namespace dray::test
