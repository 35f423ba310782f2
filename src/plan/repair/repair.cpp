#include "plan/repair/repair.h"

#include "base/lookup.h"
#include "fleet/device_plugins.h"
#include "plan/conditions.h"
#include "plan/node/driver_work.h"
#include "plan/node/edits.h"
#include "plan/node/waits.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/card_target.h"
#include "plan/schedule.h"

namespace dray::plan {
namespace {

namespace conditions = api::conditions;
using api::RepairOutcome;
using api::Step;

class RepairPlanner {
 public:
  RepairPlanner(const RepairContext& context, const api::Repair& repair)
      : context_(context),
        fleet_(context.fleet),
        repair_(repair),
        spec_(repair.spec),
        node_(find_in(fleet_.nodes(), spec_.node)),
        taint_(stored_taint_of(fleet_, spec_)),
        now_(context.now),
        plan_{repair.status} {}

  RepairPlan plan() && {
    if (!repair_.status.outcome) advance();
    note_write_errors();
    set_conditions();
    add_events();
    return std::move(plan_);
  }

 private:
  void advance() {
    if (spec_.aborted)
      return end_early({RepairOutcome::Aborted, "it was aborted in step " + std::string(name_of(plan_.status.step))});
    if (fleet_.unreadable().contains({api::Kind::Node, {.name = spec_.node}}))
      return block(plan_.status.step, "Unreadable", fmt::format("node {} cannot be read", spec_.node));
    if (!node_) return end_early({RepairOutcome::Failed, fmt::format("there is no node {}", spec_.node)});
    if (taint_ && !repair_using(*taint_).empty() && repair_using(*taint_) != repair_.meta.name)
      return wait(Step::Wait,
                  fmt::format("waiting for DeviceRepair/{}, which is for the same card", repair_using(*taint_)));

    schedule_ = Schedule::of(spec_.start_at, spec_.window);
    if (owns_node()) return work_on_node();
    if (const api::RepairAttempt* attempt = repair_.status.open_attempt()) return start_on_node(*attempt);
    std::visit([&](const auto& move) { make_move(move); }, next_move(fleet_, repair_, context_.policy, now_));
  }

  [[nodiscard]] bool owns_node() const { return node_ && as_operation_owner(repair_).owns(*node_); }
  [[nodiscard]] bool is_open() const { return schedule_ && schedule_->is_open(now_); }

  void make_move(const Impossible& move) {
    block(Step::Wait, "NotAllowed", move.why);
    if (plan_.status.began) keep_taint(api::Effect::NoSchedule);
  }

  /// A card that is not repaired stays closed, so its taint must be there before the repair ends.
  void make_move(const End& end) {
    const bool needs_taint = end.outcome != RepairOutcome::Repaired && end.outcome != RepairOutcome::Aborted;
    if (!needs_taint || (taint_ && repair_using(*taint_) == repair_.meta.name)) return finish(end);
    wait(Step::Return, "closing the card");
    keep_taint(api::Effect::NoSchedule);
  }

  void make_move(const Try& move) {
    api::RepairStatus& status = plan_.status;
    if (!is_open()) return wait_for_schedule();
    const api::RepairAttempt attempt{
        .reboots = move.reboots, .drains_node = move.drains_node, .began = whole_seconds(now_)};
    if (!status.began) status.began = whole_seconds(now_);
    // The node's drain moves the card's pods too, even if the card is lost and no taint can hold it.
    const bool is_ready =
        taint_ && repair_using(*taint_) == repair_.meta.name && (move.drains_node || is_card_drained());
    if (!is_ready) {
      await_card_drain();
    } else if (may_take_node(attempt, Step::Drain)) {
      status.attempts.push_back(attempt);
      wait(Step::Cordon, "cordoning the node");
    }
    if (!status.outcome) keep_taint(api::Effect::NoExecute);
  }

  [[nodiscard]] bool is_card_drained() const {
    // No driver or plugin lists a card that was lost when it started, so no pod can have it. That is not known of a
    // node whose device plugin's cards have no names.
    const api::Condition* enforced = taint_->status.condition(conditions::enforced);
    const bool is_unlisted =
        enforced && enforced->reason == "NoDevices" && !contains(fleet::anonymous_plugin_nodes_of(fleet_), node_);
    return taint_->status.describes_current_spec(taint_->meta) &&
           (taint_->status.is(conditions::drained) || is_unlisted);
  }

  void await_card_drain() {
    const Time since = plan_.status.step == Step::Drain ? plan_.status.since.value_or(now_) : now_;
    const api::DeviceTaintStatus unreported;
    const api::DeviceTaintStatus& drain = taint_ ? taint_->status : unreported;
    const api::Condition* blocked = drain.condition(conditions::blocked);
    const api::Condition* ready = drain.condition(conditions::ready);
    if (blocked && blocked->holds) {
      block(Step::Drain, blocked->reason, blocked->message);
    } else if (const api::Condition* enforced = drain.condition(conditions::enforced); enforced && !enforced->holds) {
      enforced->reason == conditions::pending
          ? wait(Step::Drain, "closing the card")
          : block(Step::Drain, enforced->reason, "the card cannot be closed: " + enforced->message);
    } else if (drain.pods_left > 0 && !drain.pods.empty()) {
      wait(Step::Drain, fmt::format("{}: {}", drain.pods.front().text(), drain.pods.front().message));
    } else {
      wait(Step::Drain, ready ? ready->message : "closing the card");
    }
    const Duration timeout = spec_.timeouts.drain + spec_.eviction.wait_for_jobs;
    if (now_ >= since + timeout)
      finish({RepairOutcome::Failed,
              fmt::format("step Drain: timed out after {}: {}", format_duration(timeout), plan_.status.message)});
  }

  void wait_for_schedule() {
    if (!schedule_) {
      block(Step::Wait, "Invalid", schedule_.error().message);
    } else {
      waiting_reason_ = schedule_->start_at > now_ ? conditions::planned : conditions::outside_window;
      wait(Step::Wait, "nothing begins until " + schedule_->next_open_text(now_));
    }
    if (plan_.status.began) keep_taint(api::Effect::NoSchedule);
  }

  /// If the node cannot be taken now, the status says why, in `step`.
  [[nodiscard]] bool may_take_node(const api::RepairAttempt& attempt, Step step) {
    std::string conflict = as_operation_owner(repair_).conflict_on(*node_);
    if (conflict.empty() && is_with_gpu_operator(*node_)) conflict = "gpu-operator is upgrading it";
    if (const std::string* other = context_.limits.repair_on(spec_.node); other && conflict.empty())
      conflict = fmt::format("DeviceRepair/{} is already working on it", *other);
    const std::optional<Holder> needy =
        attempt.drains_node ? steps_of(attempt).holder_needing_a_person() : std::nullopt;
    if (!conflict.empty()) {
      wait(step, fmt::format("waiting for node {}: {}", spec_.node, conflict));
    } else if (needy) {
      block(step, name_of(needy->hold),
            fmt::format("the node must be drained for the {}, but {} (add that to: {})", attempt.noun(), needy->line(),
                        steps_of(attempt).command()));
    } else if (spec_.is_automatic && !context_.halt.empty()) {
      block(step, "Halted", context_.halt);
    } else if (const std::string violation = context_.limits.admit(repair_, attempt); violation.empty()) {
      return true;
    } else if (attempt.drains_node) {
      block(step, conditions::over_limit,
            fmt::format("the node must be drained for the {}, but {}; to go ahead: dray repair {} --override-limit",
                        attempt.noun(), violation, card_target_of(spec_)));
    } else {
      wait(step, "waiting for the repairs on other nodes, since each closes its node for a while");
    }
    return false;
  }

  /// While an attempt has waited for its node, another repair's reboot may have cured the card.
  [[nodiscard]] bool is_still_called_for(const api::RepairAttempt& attempt) const {
    api::Repair before = repair_;
    before.status.attempts.pop_back();
    const RepairMove move = next_move(fleet_, before, context_.policy, now_);
    return std::holds_alternative<Try>(move) && std::get<Try>(move).reboots == attempt.reboots;
  }

  void start_on_node(const api::RepairAttempt& attempt) {
    if (!is_still_called_for(attempt)) {
      plan_.status.attempts.pop_back();
      return wait(Step::Wait, fmt::format("the {} is no longer called for", attempt.noun()));
    }
    if (!is_open()) return wait_for_schedule();
    keep_taint(api::Effect::NoExecute);
    if (!may_take_node(attempt, Step::Wait)) return;
    wait(Step::Cordon, "cordoning the node");
    if (is_about_to_cordon(repair_)) plan_.node_writes = steps_of(attempt).plan(context_.policy).writes;
  }

  void work_on_node() {
    keep_taint(api::Effect::NoExecute);
    const api::NodeOperationRecord record = api::operation_record_of(node_->meta).value_or(api::NodeOperationRecord{});
    const api::RepairAttempt* attempt = repair_.status.open_attempt();
    if (!attempt || !record.repair) return give_node_back(Step::Uncordon);
    if (record.step == Step::Uncordon) {
      plan_.status.attempts.back().result = record.repair->result;
      plan_.status.attempts.back().message = record.repair->message;
      return wait(Step::Uncordon, "giving the node back");
    }
    const AttemptSteps steps = steps_of(*attempt);
    if (record.step == Step::DrainNode) {
      const Drain drain = steps.node_drain();
      if (!is_open() && (!all_are_leaving(drain.holders) || steps.job_that_a_reboot_would_end()))
        return give_node_back(Step::Wait);
      plan_.notices = notices_of(drain, [&](const Holder&) { return eviction_cause(repair_); });
    }
    NodePlan node_plan = steps.plan(context_.policy);
    plan_.node_writes = std::move(node_plan.writes);
    plan_.evictions = std::move(node_plan.evictions);
    report(node_plan);
  }

  void report(const NodePlan& node_plan) {
    const api::NodeProgress& progress = node_plan.progress;
    if (node_plan.is_blocked && !progress.failed)
      return block(progress.step, progress.budget.empty() ? "NodeBlocked" : "DisruptionBudget", progress.message);
    wait(progress.step, progress.message.empty() ? "done" : progress.message);
  }

  void give_node_back(Step step) {
    api::Node released = *node_;
    release(released);
    plan_.node_writes = writes_for(*node_, std::move(released));
    wait(step, "giving the node back");
  }

  [[nodiscard]] AttemptSteps steps_of(const api::RepairAttempt& attempt) const {
    return {fleet_, repair_, attempt, *node_, context_.refusals, now_};
  }

  void keep_taint(api::Effect effect) {
    plan_.taint_write = write_for_taint(taint_, wanted_taint_of(fleet_, repair_, plan_.status, effect, now_));
  }

  /// `plan_release` gives the node back meanwhile.
  void end_early(const End& end) {
    if (owns_node()) return wait(plan_.status.step, "undoing its changes to the node");
    if (plan_.status.open_attempt()) plan_.status.attempts.back().result = api::AttemptResult::Abandoned;
    finish(end);
  }

  void finish(const End& end) {
    plan_.status.outcome = end.outcome;
    plan_.status.ended = whole_seconds(now_);
    plan_.status.message = end.message;
    if (end.outcome == RepairOutcome::Repaired) plan_.status.step = Step::Return;
    blocked_reason_.clear();
  }

  void wait(Step step, std::string message) {
    api::RepairStatus& status = plan_.status;
    if (status.step != step || !status.since) status.since = whole_seconds(now_);
    status.step = step;
    status.message = std::move(message);
  }

  void block(Step step, std::string_view reason, std::string message) {
    blocked_reason_ = reason;
    wait(step, std::move(message));
  }

  void note_write_errors() {
    const auto note = [&](const api::ObjectId& key) {
      if (const std::string* error = find_in(context_.write_errors, key))
        block(plan_.status.step, "WriteFailed", fmt::format("{}; trying again", *error));
    };
    if (plan_.taint_write) note(api::target_of(*plan_.taint_write));
    if (!plan_.node_writes.empty()) note({api::Kind::Node, {.name = spec_.node}});
  }

  /// The repair is complete only once `plan_taint_after_repair` has seen to its taint.
  void set_conditions() {
    api::RepairStatus& status = plan_.status;
    const bool has_taint = taint_ && repair_using(*taint_) == repair_.meta.name;
    const std::string_view state = waiting_reason_.empty() ? name_of(status.step) : waiting_reason_;
    const ConditionValue complete{status.outcome && !has_taint, status.outcome ? name_of(*status.outcome) : state,
                                  status.message};
    const ConditionValue ready{complete.holds && status.outcome == RepairOutcome::Repaired, complete.reason,
                               status.message};
    const ConditionValue blocked = blocked_reason_.empty() ? ConditionValue{false, "NotBlocked", ""}
                                                           : ConditionValue{true, blocked_reason_, status.message};
    status.observed_generation = repair_.meta.generation;
    status.conditions = {condition(conditions::complete, complete, repair_.meta, repair_.status, now_),
                         condition(conditions::blocked, blocked, repair_.meta, repair_.status, now_),
                         condition(conditions::ready, ready, repair_.meta, repair_.status, now_)};
  }

  void add_events() {
    const api::RepairStatus& status = plan_.status;
    const auto add = [&](bool is_warning, std::string_view reason) {
      plan_.events.push_back({api::Kind::Repair, repair_.meta.ref(), repair_.meta.uid, is_warning, std::string(reason),
                              fmt::format("{} on node {}: {}", spec_.card, spec_.node, status.message), now_});
    };
    if (status.outcome && !repair_.status.outcome) {
      add(status.outcome != RepairOutcome::Repaired, name_of(*status.outcome));
    } else if (status.is(conditions::blocked) && !repair_.status.is(conditions::blocked)) {
      add(true, blocked_reason_);
    } else if (status.step != repair_.status.step) {
      add(false, name_of(status.step));
    }
  }

  const RepairContext& context_;
  const fleet::Fleet& fleet_;
  const api::Repair& repair_;
  const api::RepairSpec& spec_;
  /// Each is null if there is none.
  const api::Node* node_;
  const api::DeviceTaint* taint_;
  Time now_;
  RepairPlan plan_;
  Result<Schedule> schedule_;
  std::string_view waiting_reason_;
  std::string blocked_reason_;
};

}  // namespace

RepairPlan plan_repair(const RepairContext& context, const api::Repair& repair) {
  return RepairPlanner(context, repair).plan();
}

api::Event event_for(const api::Repair& repair, const api::Eviction& eviction, Time now) {
  return {.about = eviction.pod,
          .about_uid = eviction.uid,
          .warning = true,
          .reason = "DeviceRepairEviction",
          .message = "Evicted because " + eviction_cause(repair),
          .time = now};
}

}  // namespace dray::plan
