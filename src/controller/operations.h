#pragma once

#include <map>
#include <set>
#include <string>

#include "controller/notices.h"
#include "plan/repair/repair.h"

namespace dray::controller {

/// Carries out DriverUpgrades and DeviceRepairs, and undoes what those that are gone have left.
///
/// They share the limit and compete for nodes, so they are planned together, in rounds. A key is an upgrade or a
/// repair, for its status and evictions, or a node or a DeviceTaint, so that one which refuses writes holds up no
/// other.
class OperationController final : public KeyedController<api::ObjectId> {
 public:
  OperationController(const Runtime& runtime, NoticeController& notices, plan::Limit limit, plan::AutoRepair policy)
      : KeyedController(runtime), notices_(notices), limit_(limit), policy_(policy) {}

  void enqueue(const Changes& changes) override;
  void measure() const override;
  void run(Time now) override;
  [[nodiscard]] std::optional<Time> next_run(Time now) const override;

 private:
  [[nodiscard]] Actions reconcile(const api::ObjectId& key, Time now) override;
  void track_marks(const fleet::Changes& changes);
  [[nodiscard]] bool is_called_off(const api::ObjectId& operation) const;
  void plan_round(Time now);
  void plan_upgrade(const api::Upgrade& upgrade, plan::UnavailableCards& unavailable, Time now);
  void plan_repair(const plan::RepairContext& context, const api::Repair& repair);
  void add_node_writes(const std::string& node, std::vector<api::Write> writes);
  void add_write(const std::optional<api::Write>& write);
  [[nodiscard]] Time earliest_round(Time now) const;

  NoticeController& notices_;
  plan::Limit limit_;
  plan::AutoRepair policy_;
  /// The nodes that have an operation's record, and the DeviceTaints that a repair uses.
  std::set<std::string> annotated_nodes_;
  std::set<std::string> repair_taints_;
  /// The upgrades and the unfinished repairs of the latest round.
  std::set<api::ObjectId> planned_;
  /// What the present round has planned, until `reconcile` hands it out.
  std::map<api::ObjectId, Actions> round_;
  Time last_round_;
};

}  // namespace dray::controller
