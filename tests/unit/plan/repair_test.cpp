// Repairs on a model of a cluster, in which the test plays the agents. A node's workload runs on its first card.

#include "base/lookup.h"
#include "base/text.h"
#include "plan/repair/auto_repair.h"
#include "plan/repair/card_taint.h"
#include "support/property.h"
#include "support/simulated_agent.h"
#include "unit/plan/rollout.h"

namespace dray::test {
namespace {

using api::FaultAction;
using api::OrderState;
using api::RepairOutcome;
using api::Step;

class RepairShop : public Rollout {
 public:
  explicit RepairShop(int nodes, plan::Limit share = {100}) : Rollout(nodes, share) {
    world.remove(api::Kind::Upgrade, "u");
    for (const auto& [name, each] : world.fleet.nodes()) store(health_report(name, 2));
  }

  template <class Change>
  void edit_report(const std::string& name, Change change) {
    api::HealthReport report = world.fleet.health_reports().at(name);
    change(report.status);
    store(report);
  }

  void break_card(const std::string& name, std::size_t index, FaultAction action = FaultAction::Reset) {
    edit_report(name, [&](auto& status) { status.cards.at(index).fault = xid_fault(48, action, world.now); });
  }

  void start(api::RepairSpec spec, const std::string& name = "r") {
    store(api::Repair{.meta = {.name = name, .uid = fmt::format("uid-{}", ++started_)}, .spec = std::move(spec)});
  }

  void abort(const std::string& name = "r") {
    api::Repair aborted = world.fleet.repairs().at(name);
    aborted.spec.aborted = true;
    store(aborted);
  }

  void let_agents_act() {
    for (const auto& [name, each] : world.fleet.nodes()) {
      const auto order = api::order_in(api::operation_record_of(each.meta).value_or(api::NodeOperationRecord{}));
      api::HealthReport report = world.fleet.health_reports().at(name);
      if (!order) continue;
      if (!seen_orders_.contains(order->id)) note_order(name, *order);
      if (const OrderState* answer = find_in(answers, order->step)) {
        report.status.answer = {order->id, *answer, "as the test says"};
      } else {
        carry_out(*order, report);
      }
      store(report);
    }
  }

  void let_faults_start_repairs() {
    const auto unavailable = plan::Coverage::of(world.fleet, limit, world.now).unavailable_cards();
    for (const auto& [name, report] : world.fleet.health_reports()) {
      for (const api::Write& write :
           plan::plan_auto_repairs(world.fleet, report, {auto_repair}, unavailable, world.now)) {
        const auto& repair = std::get<api::Repair>(std::get<api::Put>(write).object);
        start(repair.spec, repair.meta.name);
      }
    }
  }

  void pass(int seconds = 40) {
    for (; seconds > 0; --seconds) {
      let_faults_start_repairs();
      let_dray_act(world.fleet);
      let_kubernetes_act();
      let_agents_act();
    }
  }

  void pass_until(Step step) {
    for (int second = 0; second < 100 && status().step != step; ++second) pass(1);
    ASSERT_EQ(name_of(status().step), name_of(step)) << status().message;
  }

  [[nodiscard]] const api::RepairStatus& status() const { return world.fleet.repairs().at("r").status; }
  /// VALUE:EFFECT of each DeviceTaint.
  [[nodiscard]] std::vector<std::string> taints() const {
    std::vector<std::string> found;
    for (const auto& [name, each] : world.fleet.taints())
      found.push_back(fmt::format("{}:{}", each.spec.taint.value, name_of(each.spec.taint.effect)));
    return found;
  }

  /// What the agents answer in a step, instead of carrying it out.
  std::map<Step, OrderState> answers;

 private:
  void note_order(const std::string& name, const api::RepairOrder& order) {
    seen_orders_.insert(order.id);
    history.push_back(fmt::format("{} {}", name, to_lower(name_of(order.step))));
    const bool has_work = world.fleet.claims().contains({"ml", "work-" + name});
    if (order.step == Step::Reboot && has_work) violations.push_back("a reboot under a pod on " + name);
    if (order.step != Step::Reset) return;
    if (has_work && order.card.ends_with("-0")) violations.push_back("a reset under a pod on " + name);
    if (world.fleet.pods().contains({"ml", "exporter-" + name})) violations.emplace_back("a reset under an operand");
    if (contains(world.offered(name), "gpu-" + order.card.substr(order.card.size() - 1)))
      violations.emplace_back("a reset of a card that is offered");
  }

  int started_ = 0;
  std::set<std::string> seen_orders_;
};

api::RepairSpec first_card() { return {.card = "GPU-n0-0", .node = "n0"}; }
api::RepairSpec second_card() { return {.card = "GPU-n0-1", .node = "n0"}; }

class Repairs : public testing::Test {
 protected:
  Repairs() { shop.add_workload("n0"); }
  ~Repairs() override { EXPECT_THAT(shop.violations, IsEmpty()); }

  void expect_end(RepairOutcome outcome, const std::vector<std::string>& taints) {
    shop.pass();
    EXPECT_EQ(shop.status().outcome, outcome) << shop.status().message;
    EXPECT_TRUE(shop.status().is(api::conditions::complete));
    EXPECT_EQ(shop.taints(), taints);
    EXPECT_THAT(shop.edited_nodes(), IsEmpty());
  }

  RepairShop shop{1};
};

TEST_F(Repairs, DrainTheCardPauseTheOperandsResetVerifyAndReturnIt) {
  shop.break_card("n0", 0);
  shop.start(first_card());
  expect_end(RepairOutcome::Repaired, {});
  EXPECT_THAT(shop.history, ElementsAre("n0 evict", "n0 stop exporter", "n0 stop plugin", "n0 reset", "n0 verify"));
  EXPECT_THAT(shop.world.offered("n0"), SizeIs(2));
}

TEST_F(Repairs, LeaveTheNeighboursRunningAndTheContainerToolkitToo) {
  shop.edit_node("n0", [](api::Node& each) { each.meta.labels["nvidia.com/gpu.deploy.container-toolkit"] = "true"; });
  shop.start(second_card());
  shop.pass_until(Step::Reset);
  EXPECT_EQ(shop.world.fleet.nodes().at("n0").meta.label("nvidia.com/gpu.deploy.container-toolkit"), "true");
  expect_end(RepairOutcome::Repaired, {});
  EXPECT_THAT(shop.history, Not(Contains("n0 evict")));
}

TEST_F(Repairs, DrainTheNodeForACardThatResetsOnlyWithItsPeers) {
  shop.edit_report("n0", [](auto& status) { status.cards.at(1).resets_with_peers = true; });
  shop.start(second_card());
  expect_end(RepairOutcome::Repaired, {});
  EXPECT_EQ(shop.history.front(), "n0 evict");
}

TEST_F(Repairs, RebootAtOnceIfTheFaultCallsForIt) {
  shop.break_card("n0", 1, FaultAction::Reboot);
  shop.start(second_card());
  expect_end(RepairOutcome::Repaired, {});
  EXPECT_THAT(shop.history, ElementsAre("n0 evict", "n0 reboot", "n0 verify"));
}

TEST_F(Repairs, RebootAfterAResetThatFailsAndGiveUpTheCardIfThatDoesNotHelp) {
  shop.answers = {{Step::Reset, OrderState::Failed}, {Step::Verify, OrderState::Failed}};
  shop.start({.card = "GPU-n0-1", .node = "n0", .timeouts = {.reset = 5s}});
  expect_end(RepairOutcome::NeedsReplacement, {"needs-replacement:NoSchedule"});
  EXPECT_THAT(shop.history,
              ElementsAre("n0 stop exporter", "n0 stop plugin", "n0 reset", "n0 evict", "n0 reboot", "n0 verify"));
  EXPECT_THAT(shop.world.offered("n0"), ElementsAre("gpu-0"));
}

TEST_F(Repairs, DoNotUseTheConsentForOneCardToRebootItsNode) {
  api::Pod bare = shop.world.fleet.pods().at({"ml", "work-n0"});
  bare.meta.owners.clear();
  shop.store(bare);
  shop.answers = {{Step::Reset, OrderState::Failed}};
  shop.start({.card = "GPU-n0-1", .node = "n0", .eviction = {.consent = {.force = true}}});
  shop.pass();
  EXPECT_THAT(shop.status().message, HasSubstr("dray repair GPU-n0-1 --action reboot"));
  EXPECT_THAT(shop.history, Not(Contains("n0 evict")));
  EXPECT_THAT(shop.edited_nodes(), IsEmpty());

  api::Repair amended = shop.world.fleet.repairs().at("r");
  amended.spec.action = api::RepairAction::Reboot;
  shop.store(amended);
  expect_end(RepairOutcome::Repaired, {});
  EXPECT_THAT(shop.status().message, HasSubstr("A reset had failed"));
}

TEST_F(Repairs, NeverRebootForACardThatIsOnlyBusy) {
  shop.answers = {{Step::Reset, OrderState::Waiting}};
  shop.start({.card = "GPU-n0-1", .node = "n0", .timeouts = {.reset = 30s}});
  shop.pass_until(Step::Reset);
  shop.pass(25);
  EXPECT_TRUE(shop.status().is(api::conditions::blocked));
  shop.answers = {{Step::Reset, OrderState::Working}};  // The agent tries once more, just as the time runs out.
  expect_end(RepairOutcome::Failed, {"unrepaired:NoSchedule"});
  EXPECT_THAT(shop.history, Not(Contains("n0 reboot")));
}

TEST_F(Repairs, ShareOneRebootForAFaultOfTheWholeNode) {
  shop.auto_repair = plan::AutoRepair::Reboot;
  shop.break_card("n0", 0, FaultAction::Reboot);
  shop.break_card("n0", 1, FaultAction::Reboot);
  shop.pass();
  EXPECT_THAT(shop.world.fleet.repairs(), SizeIs(2));
  EXPECT_THAT(shop.history, ElementsAre("n0 evict", "n0 reboot", "n0 verify"));
  EXPECT_THAT(shop.taints(), IsEmpty());
}

TEST_F(Repairs, ResetACardThatNoDriverLists) {
  shop.edit_report("n0", [](auto& status) { status.cards.push_back({.id = "GPU-n0-2"}); });
  shop.start({.card = "GPU-n0-2", .node = "n0"});
  shop.pass_until(Step::Return);
  EXPECT_THAT(shop.history, Contains("n0 reset"));
}

TEST_F(Repairs, KeepTheDriversTaintOnAnotherCardUntilThatIsRepairedToo) {
  shop.store(api::Inventory{{.name = "n0"}, {{.pool = {driver, "n0"}, .daemon_set = {"ml", "plugin"}}}});
  shop.driver_taints = {{.key = "gpu.example.com/xid", .value = "48", .effect = api::Effect::NoSchedule}};
  shop.start(second_card());
  expect_end(RepairOutcome::Repaired, {"48:NoSchedule"});
  shop.start(first_card());
  expect_end(RepairOutcome::Repaired, {});
}

TEST_F(Repairs, ThatWereAutomaticStopWhenThatIsTurnedOff) {
  shop.break_card("n0", 0);
  shop.start({.card = "GPU-n0-0", .node = "n0", .is_automatic = true});
  shop.pass();
  EXPECT_THAT(shop.status().message, HasSubstr("--auto-repair is off"));
  EXPECT_THAT(shop.history, IsEmpty());
}

TEST(Reboots, NeedTheConsentOfTheRepairTheControllerAndTheAgent) {
  for (int refuser = 0; refuser < 4; ++refuser) {
    RepairShop shop(1);
    shop.auto_repair = refuser == 0 ? plan::AutoRepair::Reset : plan::AutoRepair::Reboot;
    shop.edit_report("n0", [&](auto& status) { status.allows_reboot = refuser != 1; });
    shop.answers = {{Step::Reset, OrderState::Failed}};
    shop.break_card("n0", 0);
    shop.start({.card = "GPU-n0-0",
                .node = "n0",
                .action = refuser == 2 ? api::RepairAction::Reset : api::RepairAction::Auto,
                .is_automatic = true});
    shop.pass();
    EXPECT_EQ(contains(shop.history, "n0 reboot"), refuser == 3) << refuser;
    EXPECT_EQ(shop.status().outcome, refuser == 3 ? RepairOutcome::Repaired : RepairOutcome::Failed);
  }
}

TEST_F(Repairs, DoNotRebootUnderAJobThatHasNoGpuNorAfterTheirWindow) {
  api::Pod job{.meta = {.ns = "ml", .name = "backup"}, .node = "n0", .phase = api::Phase::Running};
  job.can_finish = true;
  shop.store(job);
  shop.world.now = must(parse_time("2027-01-09T05:59:00Z"));
  shop.start({.card = "GPU-n0-1", .node = "n0", .action = api::RepairAction::Reboot, .window = "22:00-06:00"});
  shop.pass();
  EXPECT_THAT(shop.status().message, HasSubstr("pod ml/backup to finish"));
  shop.pass();
  shop.world.remove(api::Kind::Pod, "backup");
  shop.pass();
  EXPECT_THAT(shop.history, IsEmpty());
  EXPECT_THAT(shop.edited_nodes(), IsEmpty());
  shop.world.now += 17h;
  expect_end(RepairOutcome::Repaired, {});
}

TEST_F(Repairs, EvictNobodyIfTheAgentWouldRefuse) {
  shop.edit_report("n0", [](auto& status) { status.allows_reset = false; });
  shop.start(first_card());
  shop.pass();
  EXPECT_THAT(shop.status().message, HasSubstr("without --allow-reset"));
  EXPECT_THAT(shop.history, IsEmpty());
  EXPECT_THAT(shop.taints(), IsEmpty());
}

TEST_F(Repairs, TryNothingOnACardThatKeepsFailingOrNeedsAPerson) {
  shop.break_card("n0", 1, FaultAction::Inspect);
  shop.start(second_card());
  expect_end(RepairOutcome::NeedsInspection, {"unrepaired:NoSchedule"});

  const api::HistoryEntry repaired{
      .incident = api::Incident::Repair, .began = shop.world.now - 48h, .outcome = "Repaired"};
  shop.store(api::CardHistory{.meta = {.name = api::history_name_of("GPU-n0-1", "n0")}, .entries = {3, repaired}});
  shop.break_card("n0", 1);
  shop.start(second_card());
  expect_end(RepairOutcome::NeedsReplacement, {"needs-replacement:NoSchedule"});
  EXPECT_THAT(shop.history, IsEmpty());

  shop.start({.card = "GPU-n0-1", .node = "n0", .action = api::RepairAction::Reset});
  expect_end(RepairOutcome::Repaired, {});
}

TEST_F(Repairs, LetAJobFinishAcrossTheirWindowsAndEvictItOnlyInsideOne) {
  api::Pod job = shop.world.fleet.pods().at({"ml", "work-n0"});
  job.can_finish = true;
  shop.store(job);
  const auto go_to = [&](std::string_view time) {
    shop.world.now = must(parse_time(time));
    shop.pass(10);
  };
  shop.world.now = must(parse_time("2027-01-08T20:00:00Z"));
  shop.start({.card = "GPU-n0-0", .node = "n0", .eviction = {.wait_for_jobs = 10h}, .window = "22:00-06:00"});
  go_to("2027-01-08T21:00:00Z");
  EXPECT_EQ(shop.status().condition(api::conditions::complete)->reason, "OutsideWindow");
  EXPECT_THAT(shop.taints(), IsEmpty());
  go_to("2027-01-08T22:00:00Z");
  EXPECT_THAT(shop.status().message, HasSubstr("may run until 2027-01-09T08:00"));
  go_to("2027-01-09T06:00:00Z");
  go_to("2027-01-09T09:00:00Z");
  EXPECT_THAT(shop.taints(), ElementsAre("draining:NoSchedule"));
  EXPECT_THAT(shop.history, IsEmpty());
  go_to("2027-01-09T22:00:00Z");
  expect_end(RepairOutcome::Repaired, {});
}

TEST(AbortedRepairs, UndoTheirChangesInEachStepAndLeaveOnlyACardInDoubtClosed) {
  for (const Step step : {Step::Drain, Step::Release, Step::Reset, Step::Verify}) {
    for (const bool is_deleted : {false, true}) {
      RepairShop shop(1);
      shop.answers = {{step, OrderState::Working}};
      shop.start(first_card());
      shop.pass_until(step);
      is_deleted ? shop.world.remove(api::Kind::Repair, "r") : shop.abort();
      shop.pass(10);
      EXPECT_THAT(shop.edited_nodes(), IsEmpty()) << name_of(step);
      EXPECT_EQ(shop.world.offered("n0").size(), step == Step::Drain ? 2 : 1) << name_of(step);
      EXPECT_THAT(shop.taints(), testing::Each("unrepaired:NoSchedule"));
    }
  }
}

TEST(AbortedRepairs, LeaveAFaultyCardClosedThatTheyHaveNotTouched) {
  RepairShop shop(1);
  shop.break_card("n0", 0);
  shop.start(first_card());
  shop.pass_until(Step::Drain);
  shop.abort();
  shop.pass(5);
  EXPECT_EQ(shop.status().outcome, RepairOutcome::Aborted);
  EXPECT_THAT(shop.world.offered("n0"), ElementsAre("gpu-1"));
}

TEST(AutoRepairs, OfTheSameFaultOnEveryNodeStayWithinTheLimitAndAllEnd) {
  for (const FaultAction action : {FaultAction::Reset, FaultAction::Reboot}) {
    RepairShop shop(8, {25});
    shop.auto_repair = plan::AutoRepair::Reboot;
    // Four cards that wait for a reboot would fill the limit, and then no node could be drained.
    for (int index = 0; index < (action == FaultAction::Reset ? 8 : 3); ++index)
      shop.break_card(fmt::format("n{}", index), 0, action);
    for (int second = 0; second < 100; ++second) {
      shop.pass(1);
      std::size_t out = 0;
      for (const auto& [name, each] : shop.world.fleet.nodes())
        out += action == FaultAction::Reboot && each.unschedulable ? 2 : 2 - shop.world.offered(name).size();
      ASSERT_LE(out, 4);
    }
    EXPECT_LE(shop.most_at_once, 2);
    for (const auto& [name, report] : shop.world.fleet.health_reports())
      EXPECT_FALSE(report.status.cards.at(0).fault) << name;
  }
}

TEST(AutoRepairs, RebootNoNodeWhileFaultyCardsFillTheLimit) {
  RepairShop shop(8, {25});
  shop.auto_repair = plan::AutoRepair::Reboot;
  for (int index = 0; index < 8; ++index) shop.break_card(fmt::format("n{}", index), 0, FaultAction::Reboot);
  shop.pass();
  EXPECT_EQ(shop.most_at_once, 0);
  EXPECT_THAT(shop.world.fleet.repairs().begin()->second.status.message, HasSubstr("the limit is 25%"));
}

TEST(AutoRepairs, HaltAfterThreeFailuresUntilAPersonDeletesOne) {
  RepairShop shop(4);
  shop.auto_repair = plan::AutoRepair::Reset;
  shop.answers = {{Step::Reset, OrderState::Failed}};
  for (const char* name : {"n0", "n1", "n2", "n3"}) {
    shop.break_card(name, 0);
    shop.pass(25);
  }
  EXPECT_THAT(shop.world.fleet.repairs(), SizeIs(3));
  EXPECT_THAT(plan::why_repairs_are_halted(shop.world.fleet, shop.world.now), HasSubstr("kubectl delete devicerepair"));

  shop.answers.clear();
  shop.world.remove(api::Kind::Repair, std::string(shop.world.fleet.repairs().begin()->first));
  shop.pass(25);
  EXPECT_FALSE(shop.world.fleet.health_reports().at("n3").status.cards.at(0).fault);
  EXPECT_THAT(shop.taints(), SizeIs(3)) << "the cards whose repairs have failed are not tried again";
}

RC_GTEST_PROP(RandomRepairs, EndRightBesideAnUpgradeWhateverIsKilledOrLags, ()) {
  RepairShop shop(2);
  if (pick(2) == 0) shop.add_workload("n0");
  shop.store(api::Upgrade{.meta = {.name = "u", .uid = "uid-u", .generation = 1},
                          .spec = {.daemon_set = {"ml", "driver"}, .max_unavailable = {100}}});
  if (pick(3) == 0) shop.answers[pick(2) == 0 ? Step::Reset : Step::Verify] = OrderState::Failed;
  const int start = pick(20);
  const int abort = pick(4) == 0 ? start + 1 + pick(25) : -1;
  for (int second = 0; second < 50; ++second) {
    if (second == start) {
      shop.break_card("n0", 0, pick(4) == 0 ? FaultAction::Reboot : FaultAction::Reset);
      shop.start(first_card());
      shop.start(second_card(), "other");
    }
    if (second == abort) shop.abort();
    const fleet::Fleet view = shop.world.fleet.copy();
    shop.let_dray_act(view, pick(3) == 0 ? static_cast<std::size_t>(pick(3)) : 1000);
    if (pick(4) == 0) shop.let_dray_act(view);
    shop.let_kubernetes_act();
    if (pick(3) > 0) shop.let_agents_act();
  }
  shop.pass(60);
  RC_ASSERT(shop.violations == std::vector<std::string>{});
  RC_ASSERT(shop.edited_nodes().empty());
  RC_ASSERT(shop.condition(api::conditions::complete).holds);
  RC_ASSERT(std::ranges::count(shop.history, "n0 reboot") <= 2);
  for (const auto& [name, repair] : shop.world.fleet.repairs()) {
    RC_ASSERT(repair.status.is(api::conditions::complete));
    const bool is_closed = plan::stored_taint_of(shop.world.fleet, repair.spec) != nullptr;
    if (repair.spec.aborted) continue;
    RC_ASSERT(is_closed == shop.answers.contains(Step::Verify));
    RC_ASSERT(repair.status.outcome == (is_closed ? RepairOutcome::NeedsReplacement : RepairOutcome::Repaired));
  }
  RC_ASSERT(!shop.world.fleet.health_reports().at("n0").status.cards.at(0).fault ||
            !contains(shop.world.offered("n0"), "gpu-0") || abort == start + 1);
}

}  // namespace
}  // namespace dray::test
