#pragma once

// What each step of an upgrade does on one node. Their order and timeouts are in node_upgrade.cpp.

#include <optional>
#include <set>
#include <vector>

#include "plan/drain/drain.h"
#include "plan/node/operation.h"
#include "plan/upgrade/target.h"

namespace dray::plan {

/// The drain of a node for an upgrade. It spares the driver and the operands, which later steps stop.
[[nodiscard]] NodeScope drain_scope_of(const UpgradeTarget& target, const api::Node& node, Time now);

/// The DaemonSet may change again, or be reverted, at any time. So each step first checks which driver the node has,
/// and goes forward to ReplaceDriver or back to Evict if that is not the one that the step expects.
class UpgradeSteps {
 public:
  UpgradeSteps(const UpgradeTarget& target, const api::Node& node, const EvictionRefusals& refusals, Time now)
      : target_(target), node_(node), refusals_(refusals), now_(now), driver_(target.driver_on(node.meta.name)) {}

  /// Notes the node's devices and cards before the upgrade, for `validate` and for the safety limit.
  void record_devices(api::NodeOperationRecord& record) const;

  [[nodiscard]] StepResult wait_for_pods() const;
  [[nodiscard]] StepResult evict(api::NodeOperationRecord& record) const;
  /// Stops the operands and, `with_plugin`, the DRA plugin too.
  [[nodiscard]] StepResult pause(NodeDraft& draft, bool with_plugin) const;
  [[nodiscard]] StepResult replace_driver(api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult resume(const api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult validate(const api::NodeOperationRecord& record) const;

 private:
  [[nodiscard]] bool has_old_driver() const { return driver_ && !target_.is_current(*driver_); }
  [[nodiscard]] bool has_new_driver() const { return driver_ && !has_old_driver() && !driver_->meta.deleting; }

  [[nodiscard]] Drain current_drain() const;
  [[nodiscard]] std::optional<StepResult> block_if_pods_cannot_restart() const;
  [[nodiscard]] std::optional<StepResult> block_if_driver_stays_in_use(const Drain& drain) const;
  [[nodiscard]] bool must_evict_again(const Drain& drain) const;
  [[nodiscard]] StepResult wait_for_holders(const std::vector<Holder>& holders) const;
  [[nodiscard]] StepResult keep_driver_taints(const api::NodeOperationRecord& record) const;
  void record_stale_plugins(api::NodeOperationRecord& record) const;
  [[nodiscard]] std::set<api::ObjectRef> awaited_daemon_sets(const api::NodeOperationRecord& record) const;
  [[nodiscard]] std::vector<const api::Pod*> pods_of(const std::set<api::ObjectRef>& daemon_sets) const;

  const UpgradeTarget& target_;
  const api::Node& node_;
  const EvictionRefusals& refusals_;
  Time now_;
  /// The driver's pod; null if the node has none.
  const api::Pod* driver_;
};

}  // namespace dray::plan
