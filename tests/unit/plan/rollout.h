#pragma once

#include <string>
#include <vector>

#include "plan/repair/next_move.h"
#include "plan/upgrade/upgrade.h"
#include "support/world.h"

namespace dray::test {

/// A model of a cluster in which the DaemonSets "driver", "plugin" and "exporter" run on nodes n0, n1, ...
/// The driver's revisions are "old" and "new", and it has just been changed to "new".
class Rollout {
 public:
  /// `share` is the safety limit.
  explicit Rollout(int nodes, plan::Limit share = {100});

  /// Stores an object with a new resource version.
  void store(api::Object object);
  void set_revision(const std::string& revision);
  /// A pod of a ReplicaSet, with a claim on the node's first device. It is in the JobSet `gang` if that is given.
  void add_workload(const std::string& node, const std::string& gang = "");

  template <class Change>
  void edit_spec(Change change) {
    api::Upgrade changed = upgrade();
    change(changed.spec);
    ++changed.meta.generation;
    store(changed);
  }

  template <class Change>
  void edit_node(const std::string& name, Change change) {
    api::Node changed = world.fleet.nodes().at(name);
    change(changed);
    store(changed);
  }

  /// A second passes, in which DaemonSets, kubelets and plugins each take one step.
  void let_kubernetes_act();

  /// One round of the controller on a view that may be outdated. It is killed after so many writes and evictions.
  void let_dray_act(const fleet::Fleet& view, std::size_t killed_after = 1000);

  /// Lets dray and Kubernetes act alternately, for so many seconds or until the upgrade is complete.
  void run(int seconds = 300);
  /// Throws if the node does not get there.
  void run_until(const std::string& node, api::Step step);

  [[nodiscard]] const api::Upgrade& upgrade() const { return world.fleet.upgrades().at("u"); }
  [[nodiscard]] const api::Condition& condition(std::string_view type) const {
    return *upgrade().status.condition(type);
  }
  /// The nodes that are cordoned, or have a paused label or an annotation.
  [[nodiscard]] std::vector<std::string> edited_nodes() const;

  World world;
  /// "n0 evict work-n0", "n0 stop plugin", "n0 replace"
  std::vector<std::string> history;
  /// What should never have happened.
  std::vector<std::string> violations;
  std::size_t most_at_once = 0;
  /// The pods of this revision never become ready.
  std::string broken_revision;
  /// How many devices the new driver finds on a node, of two.
  int devices_found = 2;
  bool nodes_refuse_writes = false;
  /// The controller's safety limit.
  plan::Limit limit;
  plan::AutoRepair auto_repair = plan::AutoRepair::Off;
  /// The plugin puts these on each node's first card, until it is stopped.
  std::vector<api::Taint> driver_taints;
  /// This DaemonSet's new pods never reach their node.
  std::string unschedulable_daemon;

 private:
  void plan_repairs(const fleet::Fleet& view, plan::UnavailableCards& unavailable, std::vector<api::Write>& writes,
                    std::vector<api::Eviction>& evictions) const;
  void perform_for_repair(const api::Write& write);
  void run_daemon(const api::Node& node, const api::DaemonSet& daemon_set);
  void publish(const std::string& node);
  void perform(const api::Write& write);
  void terminate(const api::ObjectRef& pod);
  [[nodiscard]] bool has_workload(const std::string& node) const;

  std::string revision_;
  int version_ = 0;
};

}  // namespace dray::test
