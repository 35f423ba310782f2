#include "plan/upgrade/upgrade.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/conditions.h"
#include "plan/node/edits.h"

namespace dray::plan {
namespace {

namespace conditions = api::conditions;

bool is_unavailable(const UpgradeTarget& target, const api::Node& node) {
  const api::Pod* driver = target.driver_on(node.meta.name);
  return node.unschedulable || !node.ready || !driver || !driver->ready;
}

std::set<std::string> old_revisions_on(const UpgradeTarget& target, const std::vector<const api::Node*>& nodes) {
  std::set<std::string> revisions;
  for (const api::Node* node : nodes) {
    if (target.is_outdated(*node)) revisions.emplace(revision_of(target.driver_on(node->meta.name)->meta));
  }
  return revisions;
}

std::string progress_line(const api::NodeProgress& progress) {
  const std::string waited = progress.waited > Duration{} ? " for " + format_duration(progress.waited) : "";
  return fmt::format("node {}, in step {}{}: {}", progress.node, name_of(progress.step), waited, progress.message);
}

/// Returns a node to service until the upgrade's window opens again.
NodePlan plan_reopening(const api::Node& node) {
  api::Node released = node;
  release(released);
  return {.progress = {.node = node.meta.name, .message = "reopening it, since the window has closed"},
          .writes = writes_for(node, std::move(released))};
}

class UpgradePlanner {
 public:
  UpgradePlanner(const fleet::Fleet& fleet, const api::Upgrade& upgrade, UnavailableCards& unavailable_cards,
                 const UpgradeFailures& failures, Time now)
      : fleet_(fleet),
        upgrade_(upgrade),
        owner_(as_operation_owner(upgrade)),
        unavailable_cards_(unavailable_cards),
        failures_(failures),
        now_(now),
        plan_{upgrade.status} {}

  UpgradePlan plan() && {
    if (upgrade_.status.is(conditions::complete)) {
      keep_complete();
    } else if (upgrade_.spec.aborted) {
      report_abort();
    } else if (const auto target = UpgradeTarget::of(fleet_, upgrade_)) {
      roll_out(*target);
    } else {
      report_invalid(target.error());
    }
    return std::move(plan_);
  }

 private:
  /// A status from an earlier release gains the condition Ready here.
  void keep_complete() {
    report(value_of(*upgrade_.status.condition(conditions::complete)), {false, "NotBlocked", ""});
  }

  void report_invalid(const Error& error) {
    if (error.fault == Fault::Unavailable)
      return report({false, conditions::pending, error.message}, {false, "NotBlocked", ""});
    std::string message = error.message;
    for (api::NodeProgress& progress : plan_.status.nodes) progress.message = "the upgrade cannot go on";
    if (!plan_.status.nodes.empty()) {
      message += fmt::format(". Until that is fixed or the upgrade is aborted, these nodes stay as they are: {}",
                             join(plan_.status.nodes, ", ", &api::NodeProgress::node));
    }
    report({false, "Invalid", error.message}, {true, "Invalid", message});
  }

  void report_abort() {
    std::erase_if(plan_.status.nodes, [&](const api::NodeProgress& progress) {
      const api::Node* node = find_in(fleet_.nodes(), progress.node);
      return !node || !owner_.owns(*node);
    });
    const bool is_done = plan_.status.nodes.empty();
    report({false, is_done ? "Aborted" : "Aborting",
            is_done ? "its cordons and labels are undone" : "undoing its cordons and labels"},
           {false, "NotBlocked", ""});
  }

  void roll_out(const UpgradeTarget& target) {
    is_open_ = target.schedule.is_open(now_);
    api::UpgradeStatus& status = plan_.status;
    const std::vector<const api::Node*> nodes = nodes_of(target);
    status.revision = target.revision;
    status.matched = nodes.size();
    status.up_to_date = 0;
    status.nodes.clear();
    if (!status.previous_revisions) status.previous_revisions = old_revisions_on(target, nodes);
    std::vector<const api::Node*> waiting;
    std::size_t unavailable = 0;
    std::string unready_driver;
    for (const api::Node* node : nodes) {
      const bool under_way = is_under_way(target, *node);
      const api::Pod* driver = target.driver_on(node->meta.name);
      if (under_way) {
        plan_node(target, *node);
      } else if (target.is_outdated(*node)) {
        waiting.push_back(node);
      } else if (driver && driver->ready) {
        ++status.up_to_date;
      } else {
        unready_driver = fmt::format("node {} needs no new driver, but its driver's pod is {}", node->meta.name,
                                     driver ? "not ready" : "missing");
      }
      unavailable += under_way || is_unavailable(target, *node) ? 1 : 0;
    }
    hold_evictions_until_all_are_cordoned();
    const std::string refusal = start_more_nodes(target, std::move(waiting), unavailable);
    report(complete_condition(target.schedule), blocked_condition(refusal.empty() ? unready_driver : refusal));
  }

  [[nodiscard]] bool is_under_way(const UpgradeTarget& target, const api::Node& node) const {
    if (owner_.owns(node)) return true;
    const bool is_listed = find_by(upgrade_.status.nodes, node.meta.name, &api::NodeProgress::node) != nullptr;
    return is_listed && target.is_outdated(node) && may_start_nodes() && why_off_limits(target, node).empty() &&
           limit_violation_for({&node}).empty();
  }

  /// Why the limit that upgrades share with taints leaves no room for the nodes' cards; empty if it does.
  [[nodiscard]] std::string limit_violation_for(const std::vector<const api::Node*>& nodes) const {
    if (upgrade_.spec.override_limit) return "";
    api::Named<api::CardCounts> cards;
    for (const api::Node* node : nodes) cards[node->meta.name] = cards_on(fleet_, node->meta.name, upgrade_.spec.drain);
    const std::string violation = unavailable_cards_.violation_by(fleet_, cards);
    return violation.empty()
               ? ""
               : fmt::format(
                     R"({}; to go ahead: kubectl patch driverupgrade {} --type=merge -p '{{"spec":{{"overrideLimit":true}}}}')",
                     violation, upgrade_.meta.name);
  }

  void count_against_limit(const api::Node& node) {
    if (!upgrade_.spec.override_limit)
      unavailable_cards_.add(fleet_, node.meta.name, cards_on(fleet_, node.meta.name, upgrade_.spec.drain),
                             owner_.text());
  }

  void plan_node(const UpgradeTarget& target, const api::Node& node) {
    if (!owner_.owns(node)) count_against_limit(node);
    NodePlan node_plan = !is_open_ && only_waits(target, node, now_)
                             ? plan_reopening(node)
                             : plan_node_upgrade(target, node, failures_.evictions, now_);
    if (!is_open_) node_plan.evictions.clear();
    if (const std::string* failure = find_in(failures_.nodes, node.meta.name); failure && !node_plan.writes.empty()) {
      node_plan.is_blocked = true;
      node_plan.progress.message = *failure + "; trying again";
    }
    plan_.status.nodes.push_back(node_plan.progress);
    plan_.nodes.emplace(node.meta.name, std::move(node_plan));
  }

  /// The nodes of a gang are listed together, and its new pods must not land on one whose cordon comes a moment later.
  void hold_evictions_until_all_are_cordoned() {
    const auto is_being_cordoned = [](const auto& entry) {
      return entry.second.progress.step == api::Step::Cordon && !entry.second.is_blocked;
    };
    if (std::ranges::none_of(plan_.nodes, is_being_cordoned)) return;
    for (auto& [name, node_plan] : plan_.nodes) {
      std::erase_if(node_plan.evictions,
                    [&](const api::Eviction& each) { return fleet::gang_of(fleet_.pods().at(each.pod)).has_value(); });
    }
  }

  [[nodiscard]] bool may_start_nodes() const {
    return is_open_ && !upgrade_.spec.paused && std::ranges::none_of(upgrade_.status.nodes, &api::NodeProgress::failed);
  }

  [[nodiscard]] bool has_room_for(std::size_t more) const {
    return upgrade_.spec.max_parallel == 0 || plan_.status.nodes.size() + more <= upgrade_.spec.max_parallel;
  }

  /// Why the limits on unavailable nodes and cards leave no room for all of these nodes; empty if they do.
  [[nodiscard]] std::string why_too_many(const UpgradeTarget& target, const std::vector<const api::Node*>& nodes,
                                         std::size_t unavailable) const {
    const std::size_t limit = upgrade_.spec.max_unavailable.of(plan_.status.matched);
    const auto more = static_cast<std::size_t>(
        std::ranges::count_if(nodes, [&](const api::Node* node) { return !is_unavailable(target, *node); }));
    if (more == 0 || unavailable + more <= limit) return limit_violation_for(nodes);
    return fmt::format("{} of the {} are cordoned or not ready, and maxUnavailable is {}", unavailable,
                       counted(plan_.status.matched, "node"), limit);
  }

  /// Whether a gang's nodes should wait for the nodes under way, to go together afterwards. If none is under way, there
  /// will be no more room than now, and as many go as the limits allow.
  [[nodiscard]] bool waits_for_more_room(const UpgradeTarget& target, const Batch& batch,
                                         std::size_t unavailable) const {
    return batch.nodes.size() > 1 && !plan_.status.nodes.empty() &&
           (!has_room_for(batch.nodes.size()) || !why_too_many(target, batch.nodes, unavailable).empty());
  }

  /// Lists as many further nodes in the status as the limits allow. Returns why the first node that it passed over must
  /// wait.
  std::string start_more_nodes(const UpgradeTarget& target, std::vector<const api::Node*> waiting,
                               std::size_t unavailable) {
    std::vector<api::NodeProgress>& listed = plan_.status.nodes;
    if (!may_start_nodes() || std::ranges::any_of(listed, &api::NodeProgress::failed) || !has_room_for(1)) return "";
    std::string first_refusal;
    for (const Batch& batch : batches_of(target, std::move(waiting))) {
      if (waits_for_more_room(target, batch, unavailable)) continue;
      for (const api::Node* node : batch.nodes) {
        if (!has_room_for(1)) return first_refusal;
        std::string refusal = why_off_limits(target, *node);
        if (refusal.empty()) refusal = why_too_many(target, {node}, unavailable);
        if (refusal.empty()) {
          count_against_limit(*node);
          listed.push_back({.node = node->meta.name, .message = "cordoning"});
          unavailable += static_cast<std::size_t>(!is_unavailable(target, *node));
        } else if (first_refusal.empty()) {
          first_refusal = fmt::format("node {} must wait: {}", node->meta.name, refusal);
        }
      }
    }
    return first_refusal;
  }

  [[nodiscard]] ConditionValue complete_condition(const Schedule& schedule) const {
    const api::UpgradeStatus& status = plan_.status;
    const std::string count = fmt::format("{} of {} up to date", status.up_to_date, counted(status.matched, "node"));
    if (status.matched == 0) return {false, "NoNodes", "no selected node runs a pod of the DaemonSet"};
    if (status.up_to_date == status.matched) return {true, status.is_rollback() ? "RolledBack" : "Upgraded", count};
    if (std::ranges::any_of(status.nodes, &api::NodeProgress::failed)) return {false, "Halted", count};
    if (upgrade_.spec.paused) return {false, "Paused", count};
    if (!is_open_) {
      return {false, schedule.start_at > now_ ? conditions::planned : conditions::outside_window,
              fmt::format("{}; it starts on no node until {}", count, schedule.next_open_text(now_))};
    }
    return {false, status.is_rollback() ? "RollingBack" : "Progressing", count};
  }

  [[nodiscard]] ConditionValue blocked_condition(const std::string& refusal) const {
    if (const auto* failed = find_by(plan_.status.nodes, true, &api::NodeProgress::failed)) {
      return {true, "NodeFailed",
              fmt::format("{}. Fix the cause or revert the DaemonSet, then: dray upgrade resume {}",
                          progress_line(*failed), upgrade_.meta.name)};
    }
    for (const auto& [name, node_plan] : plan_.nodes) {
      if (node_plan.is_blocked)
        return {true, node_plan.progress.budget.empty() ? "NodeBlocked" : "DisruptionBudget",
                progress_line(node_plan.progress)};
    }
    if (plan_.status.nodes.empty() && !refusal.empty()) return {true, "NoNodeAvailable", refusal};
    return {false, "NotBlocked", ""};
  }

  void report(const ConditionValue& complete, const ConditionValue& blocked) {
    plan_.status.observed_generation = upgrade_.meta.generation;
    plan_.status.conditions = {condition(conditions::complete, complete, upgrade_.meta, upgrade_.status, now_),
                               condition(conditions::blocked, blocked, upgrade_.meta, upgrade_.status, now_),
                               condition(conditions::ready, complete, upgrade_.meta, upgrade_.status, now_)};
  }

  const fleet::Fleet& fleet_;
  const api::Upgrade& upgrade_;
  OperationOwner owner_;
  UnavailableCards& unavailable_cards_;
  const UpgradeFailures& failures_;
  Time now_;
  UpgradePlan plan_;
  /// Whether the upgrade's schedule lets it begin something disruptive.
  bool is_open_ = true;
};

}  // namespace

UpgradePlan plan_upgrade(const fleet::Fleet& fleet, const api::Upgrade& upgrade, UnavailableCards& unavailable_cards,
                         const UpgradeFailures& failures, Time now) {
  return UpgradePlanner(fleet, upgrade, unavailable_cards, failures, now).plan();
}

}  // namespace dray::plan
