#include "plan/upgrade.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/node_marks.h"
#include "plan/verdict.h"

namespace dray::plan {
namespace {

namespace conditions = api::conditions;

bool is_of(const api::Upgrade& upgrade, const std::optional<api::NodeRecord>& record) {
  return record && record->upgrade == upgrade.meta.name && api::same_uid(record->uid, upgrade.meta.uid);
}

bool is_held_by(const api::Upgrade& upgrade, const api::Node& node) {
  return is_of(upgrade, api::record_of(node.meta));
}

bool is_unavailable(const UpgradeTarget& target, const api::Node& node) {
  const api::Pod* driver = target.driver_on(node.meta.name);
  return node.unschedulable || !node.ready || !driver || !driver->ready;
}

bool is_outdated(const UpgradeTarget& target, const api::Node& node) {
  const api::Pod* driver = target.driver_on(node.meta.name);
  return driver && !target.is_current(*driver);
}

std::set<std::string> old_revisions_on(const UpgradeTarget& target, const std::vector<const api::Node*>& nodes) {
  std::set<std::string> revisions;
  for (const api::Node* node : nodes) {
    if (is_outdated(target, *node)) revisions.emplace(revision_of(target.driver_on(node->meta.name)->meta));
  }
  return revisions;
}

std::string line_for(const api::NodeProgress& progress) {
  const std::string waited = progress.waited > Duration{} ? " for " + format_duration(progress.waited) : "";
  return fmt::format("node {}, in step {}{}: {}", progress.node, name_of(progress.step), waited, progress.message);
}

class Planner {
 public:
  Planner(const fleet::Fleet& fleet, const api::Upgrade& upgrade, const Setbacks& setbacks, Time now)
      : fleet_(fleet), upgrade_(upgrade), setbacks_(setbacks), now_(now), plan_{upgrade.status} {}

  UpgradePlan plan() && {
    if (upgrade_.status.is(conditions::complete)) {
      plan_.status.observed_generation = upgrade_.meta.generation;
    } else if (upgrade_.spec.aborted) {
      wind_up();
    } else if (const auto target = UpgradeTarget::of(fleet_, upgrade_)) {
      roll(*target);
    } else {
      stand_still(target.error());
    }
    return std::move(plan_);
  }

 private:
  void stand_still(const Error& error) {
    if (error.fault == Fault::Unavailable)
      return report({false, conditions::pending, error.message}, {false, "NotBlocked", ""});
    std::string message = error.message;
    for (api::NodeProgress& progress : plan_.status.nodes) progress.message = "the upgrade cannot go on";
    if (!plan_.status.nodes.empty()) {
      message += fmt::format(". Until that is put right or the upgrade is aborted, these nodes stay as they are: {}",
                             join(plan_.status.nodes, ", ", &api::NodeProgress::node));
    }
    report({false, "Invalid", error.message}, {true, "Invalid", message});
  }

  void wind_up() {
    std::erase_if(plan_.status.nodes, [&](const api::NodeProgress& progress) {
      const api::Node* node = find_in(fleet_.nodes(), progress.node);
      return !node || !is_held_by(upgrade_, *node);
    });
    const bool is_done = plan_.status.nodes.empty();
    report({false, is_done ? "Aborted" : "Aborting",
            is_done ? "its cordons and labels are undone" : "undoing its cordons and labels"},
           {false, "NotBlocked", ""});
  }

  void roll(const UpgradeTarget& target) {
    api::UpgradeStatus& status = plan_.status;
    const std::vector<const api::Node*> nodes = nodes_of(target);
    status.revision = target.revision;
    status.matched = nodes.size();
    status.up_to_date = 0;
    status.nodes.clear();
    if (!status.previous_revisions) status.previous_revisions = old_revisions_on(target, nodes);
    std::vector<const api::Node*> waiting;
    std::size_t unavailable = 0;
    std::string ailing;
    for (const api::Node* node : nodes) {
      const bool under_way = is_under_way(target, *node);
      const api::Pod* driver = target.driver_on(node->meta.name);
      if (under_way) {
        take_turn(target, *node);
      } else if (is_outdated(target, *node)) {
        waiting.push_back(node);
      } else if (driver && driver->ready) {
        ++status.up_to_date;
      } else {
        ailing = fmt::format("node {} needs no new driver, but its driver's pod is {}", node->meta.name,
                             driver ? "not ready" : "missing");
      }
      unavailable += under_way || is_unavailable(target, *node) ? 1 : 0;
    }
    const std::string refusal = take_up(target, std::move(waiting), unavailable);
    report(progress_verdict(), blocked_verdict(refusal.empty() ? ailing : refusal));
  }

  [[nodiscard]] bool is_under_way(const UpgradeTarget& target, const api::Node& node) const {
    if (is_held_by(upgrade_, node)) return true;
    const bool is_listed = find_by(upgrade_.status.nodes, node.meta.name, &api::NodeProgress::node) != nullptr;
    return is_listed && is_outdated(target, node) && may_take_up() && why_off_limits(target, node).empty();
  }

  void take_turn(const UpgradeTarget& target, const api::Node& node) {
    NodeTurn& turn = plan_.turns[node.meta.name] = plan_node_upgrade(target, node, setbacks_, now_);
    if (const std::string* failure = find_in(setbacks_.nodes, node.meta.name); failure && !turn.writes.empty()) {
      turn.is_blocked = true;
      turn.progress.message = *failure + "; trying again";
    }
    plan_.status.nodes.push_back(turn.progress);
  }

  [[nodiscard]] bool may_take_up() const {
    return !upgrade_.spec.paused && std::ranges::none_of(upgrade_.status.nodes, &api::NodeProgress::failed);
  }

  /// Lists as many further nodes as the limits allow. Returns why the first that it passed over could not be.
  std::string take_up(const UpgradeTarget& target, std::vector<const api::Node*> waiting, std::size_t unavailable) {
    std::vector<api::NodeProgress>& listed = plan_.status.nodes;
    const auto has_room = [&] { return upgrade_.spec.max_parallel == 0 || listed.size() < upgrade_.spec.max_parallel; };
    if (!may_take_up() || std::ranges::any_of(listed, &api::NodeProgress::failed) || !has_room()) return "";
    const std::size_t limit = upgrade_.spec.max_unavailable.of(plan_.status.matched);
    std::string first_refusal;
    for (const api::Node* node : queue_of(target, std::move(waiting))) {
      if (!has_room()) break;
      std::string refusal = why_off_limits(target, *node);
      if (refusal.empty() && !is_unavailable(target, *node) && unavailable >= limit) {
        refusal = fmt::format("{} of the {} are cordoned or not ready, and maxUnavailable is {}", unavailable,
                              counted(plan_.status.matched, "node"), limit);
      }
      if (refusal.empty()) {
        listed.push_back({.node = node->meta.name, .message = "cordoning"});
        unavailable += is_unavailable(target, *node) ? 0 : 1;
      } else if (first_refusal.empty()) {
        first_refusal = fmt::format("node {} must wait: {}", node->meta.name, refusal);
      }
    }
    return first_refusal;
  }

  [[nodiscard]] Verdict progress_verdict() const {
    const api::UpgradeStatus& status = plan_.status;
    const std::string count = fmt::format("{} of {} up to date", status.up_to_date, counted(status.matched, "node"));
    if (status.matched == 0) return {false, "NoNodes", "no selected node runs a pod of the DaemonSet"};
    if (status.up_to_date == status.matched) return {true, status.is_rollback() ? "RolledBack" : "Upgraded", count};
    if (std::ranges::any_of(status.nodes, &api::NodeProgress::failed)) return {false, "Halted", count};
    if (upgrade_.spec.paused) return {false, "Paused", count};
    return {false, status.is_rollback() ? "RollingBack" : "Progressing", count};
  }

  [[nodiscard]] Verdict blocked_verdict(const std::string& refusal) const {
    if (const auto* failed = find_by(plan_.status.nodes, true, &api::NodeProgress::failed)) {
      return {true, "NodeFailed",
              fmt::format("{}. Fix the cause or revert the DaemonSet, then: dray upgrade resume {}", line_for(*failed),
                          upgrade_.meta.name)};
    }
    for (const auto& [name, turn] : plan_.turns) {
      if (turn.is_blocked)
        return {true, turn.progress.budget.empty() ? "NodeBlocked" : "DisruptionBudget", line_for(turn.progress)};
    }
    if (plan_.status.nodes.empty() && !refusal.empty()) return {true, "NoNodeAvailable", refusal};
    return {false, "NotBlocked", ""};
  }

  void report(const Verdict& complete, const Verdict& blocked) {
    plan_.status.observed_generation = upgrade_.meta.generation;
    plan_.status.conditions = {condition(conditions::complete, complete, upgrade_.meta, upgrade_.status, now_),
                               condition(conditions::blocked, blocked, upgrade_.meta, upgrade_.status, now_)};
  }

  const fleet::Fleet& fleet_;
  const api::Upgrade& upgrade_;
  const Setbacks& setbacks_;
  Time now_;
  UpgradePlan plan_;
};

}  // namespace

UpgradePlan plan_upgrade(const fleet::Fleet& fleet, const api::Upgrade& upgrade, const Setbacks& setbacks, Time now) {
  return Planner(fleet, upgrade, setbacks, now).plan();
}

std::vector<const api::Node*> nodes_of(const UpgradeTarget& target) {
  std::vector<const api::Node*> nodes;
  for (const auto& [name, node] : target.fleet.nodes()) {
    const bool is_selected = std::ranges::includes(node.meta.labels, target.upgrade.spec.node_selector);
    if ((is_selected && (target.driver_on(name) || target.is_meant_for(node))) || is_held_by(target.upgrade, node))
      nodes.push_back(&node);
  }
  return nodes;
}

std::vector<const api::Node*> queue_of(const UpgradeTarget& target, std::vector<const api::Node*> nodes) {
  std::erase_if(
      nodes, [&](const api::Node* node) { return !is_outdated(target, *node) || is_held_by(target.upgrade, *node); });
  std::map<const api::Node*, std::size_t> load;
  for (const api::Node* node : nodes) {
    load[node] = plan_node_drain(target.fleet, {.node = node->meta.name, .rules = target.upgrade.spec.drain}, {}, {})
                     .holders.size();
  }
  std::ranges::sort(nodes, [&](const api::Node* a, const api::Node* b) {
    return load[a] == load[b] ? natural_less(a->meta.name, b->meta.name) : load[a] < load[b];
  });
  return nodes;
}

std::string why_off_limits(const UpgradeTarget& target, const api::Node& node) {
  if (const auto record = api::record_of(node.meta); record && !is_of(target.upgrade, record)) {
    return record->upgrade.empty() ? fmt::format("its annotation {} cannot be read", api::keys::upgrade)
                                   : as_cordon_owner(record->upgrade) + " is at work on it";
  }
  if (is_with_gpu_operator(node)) return "gpu-operator is upgrading it";
  return node.ready ? target.why_no_return(node) : "it is not ready";
}

std::vector<Write> plan_release(const fleet::Fleet& fleet, const api::Node& node) {
  const auto record = api::record_of(node.meta);
  if (!record || record->upgrade.empty()) return {};
  const api::Upgrade* upgrade = find_in(fleet.upgrades(), record->upgrade);
  if (upgrade && is_of(*upgrade, record) && !upgrade->spec.aborted && !upgrade->status.is(conditions::complete))
    return {};
  api::Node released = node;
  release(released);
  return writes_for(node, std::move(released));
}

std::vector<api::Event> events_for(const api::Upgrade& upgrade, const api::UpgradeStatus& status, Time now) {
  std::vector<api::Event> events;
  const auto add = [&](bool warning, std::string reason, std::string message) {
    events.push_back({api::Kind::Upgrade, upgrade.meta.ref(), upgrade.meta.uid, warning, std::move(reason),
                      std::move(message), now});
  };
  for (const api::NodeProgress& before : upgrade.status.nodes) {
    if (before.step == api::Step::Uncordon && !find_by(status.nodes, before.node, &api::NodeProgress::node))
      add(false, "NodeUpgraded", "node " + before.node);
  }
  for (const api::NodeProgress& progress : status.nodes) {
    if (!find_by(upgrade.status.nodes, progress.node, &api::NodeProgress::node))
      add(false, "NodeStarted", "node " + progress.node);
  }
  for (const api::Condition& condition : status.conditions) {
    const api::Condition* before = upgrade.status.condition(condition.type);
    if (condition.holds && (!before || before->reason != condition.reason))
      add(condition.type == conditions::blocked, condition.reason, condition.message);
  }
  return events;
}

api::Event event_for(const api::Upgrade& upgrade, const std::string& node, const Eviction& eviction, Time now) {
  return {.about = eviction.pod,
          .about_uid = eviction.uid,
          .warning = true,
          .reason = "DriverUpgradeEviction",
          .message = fmt::format("Evicted because DriverUpgrade {} is replacing the driver on node {}",
                                 upgrade.meta.name, node),
          .time = now};
}

}  // namespace dray::plan
