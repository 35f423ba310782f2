#include "controller/upgrades.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/upgrade/upgrade.h"

namespace dray::controller {
namespace {

/// A round looks at every node, so a busy cluster must not cause one for each event.
constexpr Duration shortest_round_interval = std::chrono::milliseconds(100);
constexpr Duration longest_round_interval = std::chrono::seconds(1);

constexpr telemetry::Gauge upgrades_gauge{"dray_upgrades", "DriverUpgrades, by state."};
constexpr telemetry::Gauge upgrade_nodes_gauge{"dray_upgrade_nodes",
                                               "The nodes of DriverUpgrades that have not ended, by state."};
constexpr telemetry::Gauge upgrade_wait_gauge{
    "dray_upgrade_longest_step_seconds", "The longest that any node has been in its present step, in whole minutes."};

api::ObjectId upgrade_key(const std::string& name) { return {api::Kind::Upgrade, {.name = name}}; }
api::ObjectId node_key(const std::string& name) { return {api::Kind::Node, {.name = name}}; }

std::string state_label_of(const api::Upgrade& upgrade) {
  if (upgrade.status.is(api::conditions::complete)) return "complete";
  if (upgrade.spec.aborted) return "aborted";
  if (upgrade.status.is(api::conditions::blocked)) return "blocked";
  if (upgrade.spec.paused) return "paused";
  const api::Condition* complete = upgrade.status.condition(api::conditions::complete);
  const std::string_view reason = complete ? std::string_view(complete->reason) : "";
  return reason == api::conditions::planned || reason == api::conditions::outside_window ? "waiting" : "progressing";
}

}  // namespace

void UpgradeController::enqueue(const Changes& changes) {
  const fleet::Fleet& fleet = state().fleet;
  for (const std::string& name : changes.objects.nodes) {
    const api::Node* node = find_in(fleet.nodes(), name);
    if (node && !node->meta.annotation(api::keys::upgrade).empty()) {
      annotated_nodes_.insert(name);
      queue().add(node_key(name));
    } else {
      annotated_nodes_.erase(name);
    }
  }
  // Any change may be what an upgrade waits for.
  for (const auto& [name, upgrade] : fleet.upgrades()) queue().add(upgrade_key(name));
  for (const std::string& name : planned_upgrades_) {
    const api::Upgrade* upgrade = find_in(fleet.upgrades(), name);
    // This cannot wait for the next round: nobody may be evicted for an upgrade that has been called off.
    if (!upgrade || upgrade->spec.paused || upgrade->spec.aborted) withdraw_evictions(upgrade_key(name));
    queue().add(upgrade_key(name));
  }
}

Time UpgradeController::earliest_round(Time now) const {
  const bool clock_went_back = now < last_round_;
  return clock_went_back ? now : last_round_ + shortest_round_interval;
}

std::optional<Time> UpgradeController::next_run(Time now) const {
  const std::optional<Time> due = KeyedController::next_run(now);
  if (!due) return std::nullopt;
  return std::max(*due, earliest_round(now));
}

void UpgradeController::run(Time now) {
  if (next_run(now).value_or(Time::max()) > now) return;
  last_round_ = now;
  plan_round(now);
  for (const auto& [key, actions] : round_) queue().add(key);
  KeyedController::run(now);
}

Actions UpgradeController::reconcile(const api::ObjectId& key, Time /*now*/) {
  auto planned = round_.extract(key);
  return planned ? std::move(planned.mapped()) : Actions{};
}

void UpgradeController::plan_round(Time now) {
  const fleet::Fleet& fleet = state().fleet;
  plan::UnavailableCards unavailable = state().coverage.unavailable_cards();
  planned_upgrades_.clear();
  for (const auto& [name, upgrade] : fleet.upgrades()) {
    planned_upgrades_.insert(name);
    plan_upgrade(upgrade, unavailable, now);
  }
  for (const std::string& name : annotated_nodes_)
    add_node_writes(name, plan::plan_release(fleet, fleet.nodes().at(name)));
  // A node that has left the plan must lose its error.
  for (const auto& [key, error] : errors()) round_.try_emplace(key);
}

void UpgradeController::plan_upgrade(const api::Upgrade& upgrade, plan::UnavailableCards& unavailable, Time now) {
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
  round_.emplace(upgrade_key(upgrade.meta.name), std::move(actions));
}

/// The first plan that has writes for a node gets the node in this round.
void UpgradeController::add_node_writes(const std::string& node, std::vector<api::Write> writes) {
  if (!writes.empty()) round_.emplace(node_key(node), Actions{.writes = std::move(writes)});
}

void UpgradeController::measure() const {
  api::Named<std::size_t> upgrades{{"complete", 0}, {"aborted", 0},     {"blocked", 0},
                                   {"paused", 0},   {"progressing", 0}, {"waiting", 0}};
  api::Named<std::size_t> nodes{{"pending", 0}, {"in_progress", 0}, {"failed", 0}, {"done", 0}};
  Duration longest{};
  for (const auto& [name, upgrade] : state().fleet.upgrades()) {
    const api::UpgradeStatus& status = upgrade.status;
    ++upgrades[state_label_of(upgrade)];
    if (upgrade.spec.aborted || status.is(api::conditions::complete)) continue;
    nodes["done"] += status.up_to_date;
    nodes["pending"] += status.matched - std::min(status.matched, status.up_to_date + status.nodes.size());
    for (const api::NodeProgress& progress : status.nodes) {
      ++nodes[progress.failed ? "failed" : "in_progress"];
      longest = std::max(longest, progress.waited);
    }
  }
  telemetry::Metrics& metrics = runtime().metrics;
  for (const auto& [label, count] : upgrades)
    metrics.set(upgrades_gauge, {{"state", label}}, static_cast<double>(count));
  for (const auto& [label, count] : nodes)
    metrics.set(upgrade_nodes_gauge, {{"state", label}}, static_cast<double>(count));
  metrics.set(upgrade_wait_gauge, {}, std::chrono::duration<double>(longest).count());
}

}  // namespace dray::controller
