#include "controller/operations.h"

#include <algorithm>

#include "base/lookup.h"
#include "controller/operation_metrics.h"
#include "plan/node/release.h"
#include "plan/repair/auto_repair.h"
#include "plan/repair/card_taint.h"
#include "plan/upgrade/upgrade.h"

namespace dray::controller {
namespace {

/// A round looks at every node, so a busy cluster must not cause one for each event.
constexpr Duration shortest_round_interval = std::chrono::milliseconds(100);
constexpr Duration longest_round_interval = std::chrono::seconds(1);

api::ObjectId upgrade_key(const std::string& name) { return {api::Kind::Upgrade, {.name = name}}; }
api::ObjectId repair_key(const std::string& name) { return {api::Kind::Repair, {.name = name}}; }
api::ObjectId node_key(const std::string& name) { return {api::Kind::Node, {.name = name}}; }

}  // namespace

void OperationController::enqueue(const Changes& changes) {
  track_marks(changes.objects);
  for (const std::string& name : changes.objects.repairs) queue().add(repair_key(name));
  // Any change may be what an operation waits for.
  for (const auto& [name, upgrade] : state().fleet.upgrades()) queue().add(upgrade_key(name));
  for (const api::ObjectId& operation : planned_) {
    // This cannot wait for the next round: nobody may be evicted for an operation that has been called off.
    if (is_called_off(operation)) withdraw_evictions(operation);
    queue().add(operation);
  }
}

void OperationController::track_marks(const fleet::Changes& changes) {
  for (const std::string& name : changes.nodes) {
    const api::Node* node = find_in(state().fleet.nodes(), name);
    annotated_nodes_.erase(name);
    if (!node || !api::has_operation_record(node->meta)) continue;
    annotated_nodes_.insert(name);
    queue().add(node_key(name));
  }
  for (const std::string& name : changes.taints) {
    const api::DeviceTaint* taint = find_in(state().fleet.taints(), name);
    repair_taints_.erase(name);
    if (!taint || plan::repair_using(*taint).empty()) continue;
    repair_taints_.insert(name);
    queue().add(api::ObjectId{api::Kind::DeviceTaint, {.name = name}});
  }
}

bool OperationController::is_called_off(const api::ObjectId& operation) const {
  if (operation.kind == api::Kind::Repair) {
    const api::Repair* repair = find_in(state().fleet.repairs(), operation.ref.name);
    return !repair || repair->spec.aborted;
  }
  const api::Upgrade* upgrade = find_in(state().fleet.upgrades(), operation.ref.name);
  return !upgrade || upgrade->spec.paused || upgrade->spec.aborted;
}

Time OperationController::earliest_round(Time now) const {
  const bool clock_went_back = now < last_round_;
  return clock_went_back ? now : last_round_ + shortest_round_interval;
}

std::optional<Time> OperationController::next_run(Time now) const {
  const std::optional<Time> due = KeyedController::next_run(now);
  if (!due) return std::nullopt;
  return std::max(*due, earliest_round(now));
}

void OperationController::run(Time now) {
  if (next_run(now).value_or(Time::max()) > now) return;
  last_round_ = now;
  plan_round(now);
  for (const auto& [key, actions] : round_) queue().add(key);
  KeyedController::run(now);
}

Actions OperationController::reconcile(const api::ObjectId& key, Time /*now*/) {
  auto planned = round_.extract(key);
  return planned ? std::move(planned.mapped()) : Actions{};
}

void OperationController::plan_round(Time now) {
  const fleet::Fleet& fleet = state().fleet;
  plan::UnavailableCards unavailable = state().coverage.unavailable_cards();
  plan::RepairLimits limits(fleet, limit_, unavailable);
  const plan::RepairContext context{
      fleet, limits, policy_, plan::why_repairs_are_halted(fleet, now), errors(), runtime().evictor.refusals(), now};
  for (const api::ObjectId& operation : std::exchange(planned_, {})) {
    if (is_called_off(operation)) notices_.request(operation, {});
  }
  // The cordon of such a repair may be on its way already, so the others must leave room for it.
  for (const auto& [name, repair] : fleet.repairs()) {
    if (plan::is_about_to_cordon(repair)) plan_repair(context, repair);
  }
  for (const auto& [name, upgrade] : fleet.upgrades()) plan_upgrade(upgrade, unavailable, now);
  for (const auto& [name, repair] : fleet.repairs()) {
    if (!plan::is_about_to_cordon(repair)) plan_repair(context, repair);
  }
  for (const std::string& name : annotated_nodes_)
    add_node_writes(name, plan::plan_release(fleet, fleet.nodes().at(name)));
  for (const std::string& name : repair_taints_)
    add_write(plan::plan_taint_after_repair(fleet, fleet.taints().at(name)));
  // A node that has left the plan must lose its error.
  for (const auto& [key, error] : errors()) round_.try_emplace(key);
}

void OperationController::plan_upgrade(const api::Upgrade& upgrade, plan::UnavailableCards& unavailable, Time now) {
  plan::WriteErrors<std::string> node_errors;
  for (const auto& [key, error] : errors()) {
    if (key.kind == api::Kind::Node) node_errors.emplace(key.ref.name, error);
  }
  plan::UpgradePlan plan =
      plan::plan_upgrade(state().fleet, upgrade, unavailable, {node_errors, runtime().evictor.refusals()}, now);

  Actions actions{.requeue_at = now + longest_round_interval};
  for (auto& [node, node_plan] : plan.nodes) {
    add_node_writes(node, std::move(node_plan.writes));
    for (const api::Eviction& eviction : node_plan.evictions)
      actions.evictions.push_back({eviction, plan::event_for(upgrade, node, eviction, now)});
  }
  if (plan.status != upgrade.status) {
    actions.writes = {api::SetStatus{upgrade.meta, plan.status}};
    actions.events = plan::events_for(upgrade, plan.status, now);
  }
  planned_.insert(upgrade_key(upgrade.meta.name));
  round_.emplace(upgrade_key(upgrade.meta.name), std::move(actions));
}

void OperationController::plan_repair(const plan::RepairContext& context, const api::Repair& repair) {
  const api::ObjectId key = repair_key(repair.meta.name);
  if (policy_ != plan::AutoRepair::Off && plan::is_outdated(repair, context.now))
    return add_write(api::Remove{api::Kind::Repair, repair.meta});
  if (repair.status.is(api::conditions::complete) && repair.status.describes_current_spec(repair.meta)) return;

  plan::RepairPlan plan = plan::plan_repair(context, repair);
  add_write(plan.taint_write);
  add_node_writes(repair.spec.node, std::move(plan.node_writes));
  notices_.request(key, std::move(plan.notices));
  Actions actions{.requeue_at = context.now + longest_round_interval};
  for (const api::Eviction& eviction : plan.evictions)
    actions.evictions.push_back({eviction, plan::event_for(repair, eviction, context.now)});
  if (plan.status != repair.status) {
    actions.writes = {api::SetStatus{repair.meta, std::move(plan.status)}};
    actions.events = std::move(plan.events);
  }
  planned_.insert(key);
  round_.emplace(key, std::move(actions));
}

/// The first plan that has writes for a node gets the node in this round.
void OperationController::add_node_writes(const std::string& node, std::vector<api::Write> writes) {
  if (!writes.empty()) round_.emplace(node_key(node), Actions{.writes = std::move(writes)});
}

void OperationController::add_write(const std::optional<api::Write>& write) {
  if (write) round_.emplace(api::target_of(*write), Actions{.writes = {*write}});
}

void OperationController::measure() const {
  measure_upgrades(state().fleet, runtime().metrics);
  measure_repairs(state().fleet, runtime().metrics, runtime().clock());
}

}  // namespace dray::controller
