#include "plan/node/operation.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/lookup.h"
#include "plan/node/edits.h"

namespace dray::plan {
namespace {

/// Makes one plan for one node that the operation owns or may take.
class OperationPlanner {
 public:
  OperationPlanner(const NodeOperation& operation, const api::Node& node, Time now)
      : operation_(operation),
        node_(node),
        now_(now),
        draft_{node,
               api::operation_record_of(node.meta).value_or(api::NodeOperationRecord{.step = api::Step::Cordon})} {}

  NodePlan plan() && {
    api::NodeProgress progress{.node = node_.meta.name, .step = draft_.record.step, .since = draft_.record.since};
    if (progress.since)
      progress.waited = std::chrono::floor<std::chrono::minutes>(std::max(now_ - *progress.since, Duration{}));

    StepResult result = advance();
    progress.message = std::move(result.message);
    progress.pod = std::move(result.pod);
    progress.budget = std::move(result.budget);
    progress.failed = result.state == StepResult::State::Failed;
    NodePlan plan{.progress = std::move(progress), .writes = writes_for(node_, std::move(draft_.node))};
    plan.is_blocked = plan.progress.failed || result.state == StepResult::State::Blocked;
    if (plan.writes.empty()) {
      plan.writes = std::move(result.writes);
      plan.evictions = std::move(result.evictions);
    }
    return plan;
  }

 private:
  /// Leaves the node in the draft as it is to be stored, with its record.
  StepResult advance() {
    const api::NodeOperationRecord& record = draft_.record;
    if (record.step == api::Step::Cordon) return operation_.is_paused ? paused() : start();
    if (record.step == api::Step::Uncordon) {
      undo_operation(draft_.node, record, std::ranges::any_of(operation_.steps, &OperationStep::shares_cordon));
      return StepResult::done();
    }
    const OperationStep* step = find_by(operation_.steps, record.step, &OperationStep::name);
    if (!step) return StepResult::blocked(fmt::format("the {} has no step {}", operation_.noun, name_of(record.step)));
    StepResult result = record.failure.empty() ? continue_step(*step) : retry_or_stay_failed();
    api::set_operation_record(draft_.node.meta, record);
    return result;
  }

  StepResult start() {
    draft_.record = {
        .owner = operation_.owner.name, .uid = operation_.owner.uid, .has_foreign_cordon = has_foreign_cordon(node_)};
    if (operation_.on_start) operation_.on_start(draft_.record);
    StepResult result = ensure_cordon();
    enter(first_step_from(0));
    api::set_operation_record(draft_.node.meta, draft_.record);
    return result;
  }

  StepResult continue_step(const OperationStep& step) {
    api::NodeOperationRecord& record = draft_.record;
    if (operation_.is_paused && step.can_pause) {
      record.since.reset();
      return paused();
    }
    if (node_.unschedulable && !step.shares_cordon) record.has_foreign_cordon = has_foreign_cordon(node_);
    if (!record.since) {
      enter(step.name);  // After a pause, the step has its whole timeout again.
      return StepResult::done();
    }
    const Time deadline = *record.since + step.timeout;
    StepResult result = run_if_cordoned(step);
    if (result.state == StepResult::State::Done) {
      enter(result.next.value_or(step_after(step)));
    } else if (result.state == StepResult::State::Failed) {
      handle_failure(step, result.message);
    } else if (now_ >= deadline) {
      handle_failure(step, fmt::format("timed out after {}: {}", format_duration(step.timeout), result.message));
    }
    return result;
  }

  StepResult run_if_cordoned(const OperationStep& step) {
    if (!operation_.blocker.empty()) return StepResult::blocked(operation_.blocker);
    if (node_.unschedulable) return step.run(draft_);
    restore_others_cordon(draft_.node, draft_.record);
    return ensure_cordon();
  }

  StepResult ensure_cordon() {
    if (!draft_.node.unschedulable) cordon(draft_.node, owner_in(draft_.record));
    draft_.record.cordoned_at = whole_seconds(now_);
    return StepResult::waiting("cordoning");
  }

  StepResult retry_or_stay_failed() {
    api::NodeOperationRecord& record = draft_.record;
    if (operation_.attempt <= record.attempt || operation_.is_paused) {
      return StepResult::failed(record.failure +
                                (node_.unschedulable ? "; it stays cordoned" : "; someone has uncordoned it since"));
    }
    record.failure.clear();
    enter(record.step);
    return StepResult::done();
  }

  void handle_failure(const OperationStep& step, std::string why) {
    if (step.on_failure) return enter(step.on_failure(draft_.record, why));
    draft_.record.failure = std::move(why);
    draft_.record.attempt = operation_.attempt;
  }

  /// Records that a step begins now, and pauses exactly the labels that it asks for.
  void enter(api::Step name) {
    const OperationStep* step = find_by(operation_.steps, name, &OperationStep::name);
    pause_labels(draft_.node, draft_.record,
                 step && step->paused_labels ? step->paused_labels(draft_.record) : std::set<std::string>{});
    draft_.record.step = name;
    draft_.record.since = whole_seconds(now_);
  }

  [[nodiscard]] api::Step step_after(const OperationStep& step) const {
    return first_step_from(&step - operation_.steps.data() + 1);
  }

  [[nodiscard]] api::Step first_step_from(std::ptrdiff_t position) const {
    const std::vector<OperationStep>& steps = operation_.steps;
    const auto found = std::ranges::find(steps.begin() + position, steps.end(), false, &OperationStep::is_skipped);
    return found == steps.end() ? api::Step::Uncordon : found->name;
  }

  [[nodiscard]] StepResult paused() const {
    return StepResult::waiting(fmt::format("the {} is paused", operation_.noun));
  }

  const NodeOperation& operation_;
  const api::Node& node_;
  Time now_;
  NodeDraft draft_;
};

}  // namespace

bool OperationOwner::owns(const api::Node& node) const {
  const auto record = api::operation_record_of(node.meta);
  return record && record->owner_kind() == kind && record->owner == name && api::same_uid(record->uid, uid);
}

std::string OperationOwner::conflict_on(const api::Node& node) const {
  const auto record = api::operation_record_of(node.meta);
  if (!record || owns(node)) return "";
  return record->owner.empty()
             ? fmt::format("its annotation {} cannot be read",
                           node.meta.annotations.contains(api::keys::upgrade) ? api::keys::upgrade : api::keys::repair)
             : owner_in(*record) + " is already working on it";
}

NodePlan plan_node_operation(const NodeOperation& operation, const api::Node& node, Time now) {
  if (std::string conflict = operation.owner.conflict_on(node); !conflict.empty())
    return {.progress = {.node = node.meta.name, .message = std::move(conflict)}, .is_blocked = true};
  return OperationPlanner(operation, node, now).plan();
}

}  // namespace dray::plan
