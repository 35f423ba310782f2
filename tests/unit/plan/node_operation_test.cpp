#include "plan/node/edits.h"
#include "plan/node/operation.h"
#include "support/builders.h"
#include "support/testing.h"

namespace dray::test {
namespace {

using api::Step;
using plan::StepResult;

/// An operation whose steps all answer `result`. They are listed against the order of api::Step.
class NodeOperations : public testing::Test {
 protected:
  NodeOperations() {
    const auto run = [this](plan::NodeDraft&) { return result; };
    const auto exporter = [](const api::NodeOperationRecord&) { return std::set<std::string>{"exporter"}; };
    operation.steps = {{.name = Step::Validate, .run = run, .timeout = 1min, .can_pause = true},
                       {.name = Step::Resume, .run = run, .timeout = 1min, .is_skipped = true},
                       {.name = Step::Evict, .run = run, .timeout = 5min, .paused_labels = exporter}};
  }

  /// Plans once, and stores the edit of the node if there is one.
  plan::NodePlan reconcile() {
    plan::NodePlan planned = plan::plan_node_operation(operation, edited, now);
    for (const api::Write& write : planned.writes) {
      if (const auto* edit = std::get_if<api::EditNode>(&write)) edited = edit->to;
    }
    return planned;
  }

  void start_in(Step step) {
    edited = original;
    plan::cordon(edited, plan::as_cordon_owner("op"));
    api::set_operation_record(edited.meta, {.owner = "op", .uid = "uid-op", .step = step, .since = now});
  }

  [[nodiscard]] api::NodeOperationRecord record() const {
    return api::operation_record_of(edited.meta).value_or(api::NodeOperationRecord{});
  }

  const api::Node original{{.name = "n1", .labels = {{"exporter", "true"}}}};
  api::Node edited = original;
  plan::NodeOperation operation{.owner = {"op", "uid-op"}, .noun = "test"};
  StepResult result;
  Time now = start_of_test;
};

TEST_F(NodeOperations, MoveOnWaitOrFailAsTheStepAndItsDeadlineSay) {
  struct Case {
    Step from;
    StepResult result;
    Duration elapsed;
    bool is_paused;
    Step to;
    std::string failure;
    bool is_blocked;
  };
  const StepResult waiting = StepResult::waiting("a pod");
  const std::vector<Case> cases{
      {Step::Validate, StepResult::done(), 0s, false, Step::Evict, "", false},
      {Step::Resume, StepResult::done(), 0s, false, Step::Evict, "", false},
      {Step::Evict, StepResult::done(), 1h, false, Step::Uncordon, "", false},
      {Step::Evict, StepResult::go_to(Step::Validate), 0s, false, Step::Validate, "", false},
      {Step::Validate, waiting, 59s, false, Step::Validate, "", false},
      {Step::Validate, waiting, 1min, false, Step::Validate, "timed out after 1m: a pod", false},
      {Step::Evict, waiting, 1min, false, Step::Evict, "", false},
      {Step::Evict, StepResult::blocked("a budget"), 0s, false, Step::Evict, "", true},
      {Step::Evict, StepResult::failed("broken"), 0s, false, Step::Evict, "broken", true},
      {Step::Validate, StepResult::done(), 1h, true, Step::Validate, "", false},
      {Step::Evict, StepResult::done(), 0s, true, Step::Uncordon, "", false},
      {Step::PausePlugin, StepResult::done(), 0s, false, Step::PausePlugin, "", true}};
  for (const Case& each : cases) {
    SCOPED_TRACE(&each - cases.data());
    start_in(each.from);
    result = each.result;
    now += each.elapsed;
    operation.is_paused = each.is_paused;
    EXPECT_EQ(reconcile().is_blocked, each.is_blocked);
    EXPECT_EQ(record().step, each.to);
    EXPECT_EQ(record().failure, each.failure);
    EXPECT_TRUE(edited.unschedulable);
  }
}

TEST_F(NodeOperations, RecordEachStepInTheSameWriteAsItsEditAndUndoAllAtTheEnd) {
  EXPECT_EQ(reconcile().writes.size(), 1);
  EXPECT_TRUE(edited.unschedulable);
  EXPECT_EQ(record().step, Step::Validate);

  EXPECT_EQ(reconcile().writes.size(), 1);
  EXPECT_EQ(edited.meta.label("exporter"), plan::paused_label_suffix);
  EXPECT_EQ(record().step, Step::Evict);

  reconcile();
  EXPECT_EQ(reconcile().progress.step, Step::Uncordon);
  EXPECT_THAT(plan::writes_for(original, edited), IsEmpty());
}

TEST_F(NodeOperations, EvictOnlyWhileTheNodeIsCordonedAndNeedsNoEdit) {
  start_in(Step::Evict);
  result = StepResult::waiting("a pod");
  result.evictions = {{.pod = {"ml", "train"}}};
  edited.unschedulable = false;
  EXPECT_THAT(reconcile().evictions, IsEmpty());
  EXPECT_EQ(reconcile().evictions.size(), 1);
  now += 5min;
  EXPECT_THAT(reconcile().evictions, IsEmpty());
}

TEST_F(NodeOperations, RetryAFailedStepOnceForEachNewAttempt) {
  start_in(Step::Evict);
  result = StepResult::failed("broken");
  reconcile();
  EXPECT_EQ(reconcile().progress.message, "broken; it stays cordoned");

  operation.attempt = 1;
  reconcile();
  EXPECT_EQ(record().failure, "");
  reconcile();
  result = StepResult::done();
  EXPECT_TRUE(reconcile().progress.failed);
}

TEST_F(NodeOperations, GiveAPausedStepItsWholeTimeoutAgain) {
  operation.is_paused = true;
  EXPECT_THAT(reconcile().writes, IsEmpty());
  start_in(Step::Validate);
  EXPECT_EQ(reconcile().progress.message, "the test is paused");

  now += 1h;
  operation.is_paused = false;
  reconcile();
  EXPECT_EQ(record().since, now);
}

TEST_F(NodeOperations, LeaveAnotherOwnersNodeAlone) {
  start_in(Step::Evict);
  for (const plan::OperationOwner& owner : {plan::OperationOwner{"other", "uid-op"}, {"op", "uid-of-a-namesake"}}) {
    operation.owner = owner;
    const plan::NodePlan planned = reconcile();
    EXPECT_TRUE(planned.is_blocked);
    EXPECT_THAT(planned.writes, IsEmpty());
  }
}

TEST_F(NodeOperations, LeaveACordonThatWasThereBefore) {
  edited.unschedulable = true;
  for (int round = 0; round < 4; ++round) reconcile();
  EXPECT_FALSE(api::operation_record_of(edited.meta));
  EXPECT_TRUE(edited.unschedulable);
}

}  // namespace
}  // namespace dray::test
