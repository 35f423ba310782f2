#pragma once

#include <map>
#include <set>
#include <string>

#include "controller/runtime/keyed_controller.h"
#include "plan/limit.h"

namespace dray::controller {

/// Carries out DriverUpgrades, and restores the nodes of those that are gone.
///
/// Upgrades share the limit and choose among all nodes, so they are planned together, in rounds. A key is an upgrade,
/// for its status and evictions, or a node, so that a node which refuses writes holds up no other.
class UpgradeController final : public KeyedController<api::ObjectId> {
 public:
  explicit UpgradeController(const Runtime& runtime) : KeyedController(runtime) {}

  void enqueue(const Changes& changes) override;
  void measure() const override;
  void run(Time now) override;
  [[nodiscard]] std::optional<Time> next_run(Time now) const override;

 private:
  [[nodiscard]] Actions reconcile(const api::ObjectId& key, Time now) override;
  void plan_round(Time now);
  void plan_upgrade(const api::Upgrade& upgrade, plan::UnavailableCards& unavailable, Time now);
  void add_node_writes(const std::string& node, std::vector<api::Write> writes);
  [[nodiscard]] Time earliest_round(Time now) const;

  /// The nodes that have an upgrade's annotation.
  std::set<std::string> annotated_nodes_;
  /// The upgrades of the latest round.
  std::set<std::string> planned_upgrades_;
  /// What the present round has planned, until `reconcile` hands it out.
  std::map<api::ObjectId, Actions> round_;
  Time last_round_;
};

}  // namespace dray::controller
