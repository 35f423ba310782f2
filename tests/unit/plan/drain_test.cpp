
#include "plan/drain/fence.h"
#include "plan/events.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Kind;

class Drains : public testing::Test {
 protected:
  Drains() { world.put(node("n1"), slice("n1", gpus("n1", 8))); }

  void drain(api::EvictionPolicy policy = {}) {
    api::DeviceTaint taint = device_taint("t", {.node = "n1"}, api::Effect::NoExecute);
    taint.spec.eviction = policy;
    taint.spec.reason = "Xid 79";
    world.put(taint);
    world.settle();
  }

  void share(const std::vector<api::Pod>& pods) {
    std::vector<std::string> names;
    for (const api::Pod& each : pods) {
      names.push_back(each.meta.name);
      world.put(each);
    }
    world.put(claim("shared", "n1/gpu-0", names));
  }

  [[nodiscard]] std::vector<std::string> evicted() const {
    std::vector<std::string> names;
    for (const auto& each : world.plan_of("t").drain.evictions)
      names.push_back(each.pod.name + (each.ignores_budget ? "!" : ""));
    return names;
  }

  [[nodiscard]] std::vector<std::string> holds() const {
    std::vector<std::string> lines;
    for (const auto& each : world.plan_of("t").drain.everyone())
      lines.push_back(fmt::format("{} {}", each.pod, name_of(each.hold)));
    return lines;
  }

  [[nodiscard]] std::string drained_after_a_while() {
    world.pass(3s);
    world.settle();
    return world.condition("t", "Drained");
  }

  [[nodiscard]] bool fenced() const { return plan::is_fenced(world.fleet.nodes().at("n1")); }

  World world;
};

TEST_F(Drains, EvictOnlyOnceTheTaintIsInForceAndThatIsRecorded) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  world.put(device_taint("t", {.node = "n1"}, api::Effect::NoExecute));
  EXPECT_THAT(evicted(), IsEmpty());
  world.settle();
  EXPECT_THAT(evicted(), ElementsAre("a"));

  world.put(device_taint("t", {.node = "n1"}, api::Effect::NoExecute));
  EXPECT_THAT(evicted(), IsEmpty()) << "in force, but the status is lost";
}

TEST_F(Drains, EndOnlyWhenTheClaimIsReleased) {
  api::Pod leaving = pod("a", "ca");
  leaving.meta.deleting = world.now + 30s;
  world.run_pod(leaving, "n1/gpu-0");
  drain();
  EXPECT_THAT(holds(), ElementsAre("a Terminating"));
  world.pass(90s);
  EXPECT_THAT(holds(), ElementsAre("a Stuck"));
  world.remove(Kind::Pod, "a");
  EXPECT_THAT(holds(), ElementsAre("a Releasing"));
  world.remove(Kind::Claim, "ca");
  world.settle();
  EXPECT_EQ(drained_after_a_while(), "Released");
}

TEST_F(Drains, DestroyNothingWithoutBeingTold) {
  api::Pod bare = pod("bare", "c0");
  bare.meta.owners.clear();
  api::Pod scratch = pod("scratch", "c1");
  scratch.has_empty_dir = true;
  api::Pod daemon = pod("daemon", "c2");
  daemon.meta.owners[0].kind = "DaemonSet";
  world.run_pod(bare, "n1/gpu-0");
  world.run_pod(scratch, "n1/gpu-1");
  world.run_pod(daemon, "n1/gpu-2");
  drain();
  EXPECT_THAT(holds(), ElementsAre("bare NoController", "scratch EmptyDir", "daemon DaemonSet"));
  EXPECT_THAT(evicted(), IsEmpty());

  drain({.consent = {.force = true, .delete_empty_dir_data = true, .ignore_daemon_sets = true}});
  EXPECT_THAT(evicted(), ElementsAre("bare", "scratch"));
  EXPECT_THAT(holds(), Contains("daemon Exempt"));
}

TEST_F(Drains, NameTheBudgetAndGoPastItOnlyWhenTold) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  world.run_pod(pod("b", "cb"), "n1/gpu-1");
  world.put(budget(1));
  drain({.ignore_budgets_after = 10min});
  EXPECT_THAT(evicted(), ElementsAre("a"));
  EXPECT_EQ(world.plan_of("t").status.condition("Blocked")->message,
            "cannot evict pod ml/b: PodDisruptionBudget ml/app allows 0 disruptions; it is deleted anyway at " +
                format_time(start_of_test + 10min));
  EXPECT_EQ(world.plan_of("t").revisit, world.now + 10min);
  world.pass(10min);
  EXPECT_THAT(evicted(), ElementsAre("a", "b!"));
}

TEST_F(Drains, KnowThatAnUnreadyPodCostsAHealthyWorkloadNothing) {
  api::Pod crashing = pod("a", "ca");
  crashing.ready = false;
  world.run_pod(crashing, "n1/gpu-0");
  api::Budget tight = budget(0);
  tight.desired_healthy = 2;
  tight.current_healthy = 1;
  world.put(tight);
  drain();
  EXPECT_THAT(evicted(), IsEmpty());
  tight.current_healthy = 2;
  world.put(tight);
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(Drains, HonourTheTolerationsOfTheRequest) {
  api::Claim retries_when_busy = claim("ca", "n1/gpu-0", {"a"});
  retries_when_busy.requests.edit()[0].tolerations = {
      {.op = api::Toleration::Operator::Exists, .effect = api::Effect::NoExecute, .period = 60s}};
  world.put(retries_when_busy, pod("a", "ca"));
  drain();
  EXPECT_THAT(holds(), ElementsAre("a Toleration"));
  world.pass(60s);
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(Drains, OfAnIdleCardEndOnceTheSchedulerMustHaveHeardOfThem) {
  drain();
  EXPECT_EQ(world.condition("t", "Drained"), "!Settling");
  EXPECT_EQ(world.plan_of("t").revisit, world.now + 3s);
  EXPECT_EQ(drained_after_a_while(), "Released");
}

TEST_F(Drains, CountADeadlineThatIsAddedLaterFromThen) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  world.put(budget(0));
  drain({.ignore_budgets_after = 5min, .ignore_budgets_from = world.now + 1h});
  EXPECT_EQ(world.plan_of("t").revisit, world.now + 65min);
}

TEST_F(Drains, AskForAllConsentAtOnce) {
  api::Pod notebook = pod("notebook", "c");
  notebook.meta.owners.clear();
  notebook.has_empty_dir = true;
  world.run_pod(notebook, "n1/gpu-0");
  drain();
  EXPECT_THAT(world.plan_of("t").status.pods.at(0).message, HasSubstr("use --force --delete-emptydir-data"));
}

TEST_F(Drains, GiveACardThatMatchesLaterAClockOfItsOwn) {
  world.put(slice("n1", {with(gpu("gpu-0", "GPU-0"), "bad", "yes"), with(gpu("gpu-1", "GPU-1"), "bad", "no")}),
            budget(0));
  world.run_pod(pod("early", "c0"), "n1/gpu-0");
  world.run_pod(pod("late", "c1"), "n1/gpu-1");
  api::DeviceTaint taint = device_taint("t", by_cel("g.bad == 'yes'"), api::Effect::NoExecute);
  taint.spec.eviction.ignore_budgets_after = 10min;
  world.put(taint);
  world.settle();
  world.pass(1h);
  world.put(slice("n1", {with(gpu("gpu-0", "GPU-0"), "bad", "yes"), with(gpu("gpu-1", "GPU-1"), "bad", "yes")}));
  world.settle();
  EXPECT_THAT(evicted(), ElementsAre("early!"));
  world.pass(10min);
  EXPECT_THAT(evicted(), ElementsAre("early!", "late!"));
}

TEST_F(Drains, GiveAPodThatLandsLaterAClockOfItsOwn) {
  drain();
  world.pass(1h);
  api::Claim retries_when_busy = claim("ca", "n1/gpu-0", {"a"});
  retries_when_busy.requests.edit()[0].tolerations = {
      {.op = api::Toleration::Operator::Exists, .effect = api::Effect::NoExecute, .period = 60s}};
  api::Pod late = pod("a", "ca");
  late.bound_at = world.now;
  world.put(retries_when_busy, late);
  EXPECT_THAT(holds(), ElementsAre("a Toleration"));
  world.pass(60s);
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(Drains, StartAfreshWhenRenewedAfterAnExpiryThatNoControllerSaw) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  api::DeviceTaint taint = device_taint("t", {.node = "n1"}, api::Effect::NoExecute);
  taint.spec.eviction.ignore_budgets_after = 10min;
  taint.spec.expires_at = world.now + 1min;
  world.put(budget(0), taint);
  world.settle();

  world.now += 1h;
  taint = world.fleet.taints().at("t");
  taint.spec.expires_at.reset();
  world.put(taint);
  world.settle();
  EXPECT_THAT(holds(), ElementsAre("a DisruptionBudget"));
}

TEST_F(Drains, AreNotDoneWhileAPodToleratesTheTaintForGood) {
  api::Claim tolerant = claim("ca", "n1/gpu-0", {"a"});
  tolerant.requests.edit()[0].tolerations = {{.op = api::Toleration::Operator::Exists}};
  world.put(tolerant, pod("a", "ca"));
  drain();
  EXPECT_EQ(world.condition("t", "Drained"), "!PodsLeft");
  EXPECT_EQ(world.condition("t", "Blocked"), "Tolerates");
  drain({.consent = {.ignore_other_holders = true}});
  EXPECT_EQ(drained_after_a_while(), "ExemptPodsRemain");
  EXPECT_THAT(evicted(), IsEmpty());
}

TEST_F(Drains, AreNotHeldUpByADaemonThatMonitorsEveryCard) {
  api::Claim admin = claim("ca", "n1/gpu-0", {"dcgm"});
  admin.allocations[0].admin_access = true;
  api::Pod dcgm = pod("dcgm", "ca");
  dcgm.meta.owners[0].kind = "DaemonSet";
  world.put(admin, dcgm);
  drain();
  EXPECT_EQ(drained_after_a_while(), "ExemptPodsRemain");
}

TEST_F(Drains, SayThatAPodGroupKeepsItsClaim) {
  api::Claim grouped = claim("shared", "n1/gpu-0", {});
  grouped.reserved_for = {{"podgroups.scheduling.k8s.io", "ranks", "uid"}};
  world.put(grouped, pod("a", "shared"));
  drain();
  EXPECT_THAT(evicted(), IsEmpty());
  EXPECT_THAT(world.plan_of("t").status.condition("Blocked")->message,
              HasSubstr("reserved for podgroups.scheduling.k8s.io/ranks"));
}

TEST_F(Drains, AreNotDoneWhileAnObjectOnTheirNodeCannotBeRead) {
  drain();
  world.put(node("n2"), slice("n2", gpus("n2", 1)),
            api::Unreadable{Kind::Claim, {.ns = "ml", .name = "odd"}, "bad count", "n1"});
  world.settle();
  EXPECT_EQ(world.condition("t", "Blocked"), "Unreadable");
  EXPECT_EQ(world.view("n2/gpu-0").state, fleet::State::Free);
  world.put(api::Unreadable{Kind::Claim, {.ns = "ml", .name = "odd"}, "bad count", "n2"});
  world.settle();
  EXPECT_EQ(drained_after_a_while(), "Released");
  EXPECT_EQ(world.view("n2/gpu-0").state_reason, "ResourceClaim/ml/odd cannot be read");
  world.remove(Kind::Claim, "odd");
  EXPECT_EQ(world.view("n2/gpu-0").state, fleet::State::Free);
}

TEST_F(Drains, KeepTheirCardsClosedWhileTheirTaintCannotBeRead) {
  for (const bool has_rules : {false, true}) {
    world.features.rules = has_rules;
    drain();
    world.put(api::Unreadable{Kind::DeviceTaint, {.name = "t"}, "bad expiry"});
    EXPECT_THAT(world.settle(), IsEmpty());
    EXPECT_THAT(world.offered("n1"), IsEmpty());
  }
}

TEST_F(Drains, WaitBeforeAskingAgainAfterARefusal) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  drain();
  world.refusals["uid-a"] = {.message = "a webhook said no", .retry_at = world.now + 3s};
  EXPECT_THAT(evicted(), IsEmpty());
  EXPECT_THAT(holds(), ElementsAre("a Refused"));
  world.pass(3s);
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(Drains, GoOnWhileTheSliceIsMissing) {
  world.run_pod(pod("a", "ca"), "n1/gpu-3");
  world.put(device_taint("t", {.ids = {"GPU-n1-3"}}, api::Effect::NoExecute));
  world.settle();
  world.remove(Kind::Slice, "n1-slice-0");
  world.settle();
  EXPECT_THAT(evicted(), ElementsAre("a"));
}

TEST_F(Drains, FinishWithAPodWhoseDeviceNameHasPassedToAnotherCard) {
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  world.put(device_taint("t", {.ids = {"GPU-n1-0"}}, api::Effect::NoExecute));
  world.settle();
  world.put(slice("n1", {gpu("gpu-0", "GPU-n1-1")}));
  world.settle();
  EXPECT_THAT(evicted(), ElementsAre("a"));

  world.remove(Kind::Pod, "a");
  world.run_pod(pod("b", "ca"), "n1/gpu-0");
  world.settle();
  EXPECT_EQ(drained_after_a_while(), "Released");
}

TEST_F(Drains, TellThePodWhichDeviceAndWhy) {
  world.run_pod(pod("a", "ca"), "n1/gpu-3");
  drain();
  const api::Event event =
      plan::event_for(world.fleet, world.fleet.taints().at("t"), world.plan_of("t").drain.evictions.at(0), world.now);
  EXPECT_THAT(event.message, AllOf(HasSubstr("n1/gpu-3"), HasSubstr("GPU-n1-3"), HasSubstr("Xid 79")));
}

TEST_F(Drains, FenceTheNodeFromFirstEvictionUntilASharedClaimIsReleased) {
  share({pod("a", "shared"), pod("b", "shared")});
  drain();
  EXPECT_TRUE(fenced());
  EXPECT_THAT(evicted(), ElementsAre("a", "b"));
  EXPECT_THAT(world.plan_of("t").status.pods.at(0).message, HasSubstr("node n1 is closed to new pods"));
  world.put(node("n1"));
  EXPECT_THAT(evicted(), IsEmpty()) << "the fence is down";

  world.settle();
  world.remove(Kind::Pod, "a");
  world.remove(Kind::Pod, "b");
  world.settle();
  EXPECT_TRUE(fenced());
  world.remove(Kind::Claim, "shared");
  world.settle();
  EXPECT_FALSE(fenced());
}

TEST_F(Drains, MoveASharedClaimsPodsTogetherOrNotAtAll) {
  share({pod("a", "shared"), pod("b", "shared")});
  world.put(budget(1));
  drain();
  EXPECT_THAT(holds(), ElementsAre("a DisruptionBudget", "b DisruptionBudget"));
  EXPECT_FALSE(fenced());

  api::Pod bare = pod("b", "shared");
  bare.meta.owners.clear();
  world.put(budget(2), bare);
  EXPECT_THAT(holds(), ElementsAre("b NoController", "a SharedClaim"));
}

TEST_F(Drains, DoNotChurnPodsThatWouldJumpTheFence) {
  api::Pod jumper = pod("a", "shared");
  jumper.tolerations = {{.op = api::Toleration::Operator::Exists}};
  share({jumper, pod("b", "shared")});
  drain();
  EXPECT_THAT(evicted(), IsEmpty());
  EXPECT_THAT(world.plan_of("t").drain.holders.at(0).message, HasSubstr("scale ReplicaSet/app to zero"));
}

RC_GTEST_FIXTURE_PROP(Drains, NeverExceedABudgetOrTouchAProtectedPod, ()) {
  const int allowed = pick(5);
  world.put(budget(allowed));
  int movable = 0;
  for (int i = 0; i < 8; ++i) {
    const bool owned = *rc::gen::arbitrary<bool>();
    const bool has_data = *rc::gen::arbitrary<bool>();
    api::Pod each = pod(fmt::format("{}-{}", owned && !has_data ? "movable" : "protected", i), fmt::format("c{}", i));
    each.meta.owners[0].controller = owned;
    each.has_empty_dir = has_data;
    movable += owned && !has_data ? 1 : 0;
    world.run_pod(each, fmt::format("n1/gpu-{}", i));
  }
  drain();
  RC_ASSERT(std::ssize(evicted()) == std::min(allowed, movable));
  for (const std::string& name : evicted()) RC_ASSERT(name.starts_with("movable"));
}

}  // namespace
}  // namespace dray::test
