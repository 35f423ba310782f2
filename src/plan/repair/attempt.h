#pragma once

// One reset or one reboot, as a node operation: its steps, and what each does.

#include "plan/drain/notices.h"
#include "plan/node/operation.h"
#include "plan/repair/next_move.h"

namespace dray::plan {

[[nodiscard]] inline OperationOwner as_operation_owner(const api::Repair& repair) {
  return {repair.meta.name, repair.meta.uid, api::Kind::Repair};
}

class AttemptSteps {
 public:
  /// `attempt` is the last in the repair's status, or the one that would follow it.
  AttemptSteps(const fleet::Fleet& fleet, const api::Repair& repair, const api::RepairAttempt& attempt,
               const api::Node& node, const EvictionRefusals& refusals, Time now)
      : fleet_(fleet), repair_(repair), attempt_(attempt), node_(node), refusals_(refusals), now_(now) {}

  /// A step that fails leads on to Return, and the node's record says how the attempt has ended.
  [[nodiscard]] NodePlan plan(AutoRepair policy) const;

  /// The drain of the whole node, for an attempt that needs one.
  [[nodiscard]] Drain node_drain() const;
  /// The command to which a person adds the consent for that drain.
  [[nodiscard]] std::string command() const;
  /// A pod that the node's drain would not move, so that there is no point in closing the node.
  [[nodiscard]] std::optional<Holder> holder_needing_a_person() const;
  /// A pod that uses no GPU is not evicted. Kubelet starts a service again after the reboot, but a job would fail.
  /// Null if the node has no such job.
  [[nodiscard]] const api::Pod* job_that_a_reboot_would_end() const;

 private:
  [[nodiscard]] std::vector<OperationStep> step_list(AutoRepair policy) const;
  void start_record(api::NodeOperationRecord& record) const;

  [[nodiscard]] StepResult drain_node(const api::NodeOperationRecord& record, AutoRepair policy) const;
  [[nodiscard]] StepResult release_card(NodeDraft& draft) const;
  [[nodiscard]] StepResult await_agent(const api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult await_operands(const api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult return_card(api::NodeOperationRecord& record) const;
  [[nodiscard]] api::Step give_up(api::NodeOperationRecord& record, const std::string& why) const;

  /// What a reset stops: the operands and, `with_plugin`, the DRA plugin.
  [[nodiscard]] std::set<std::string> labels_to_pause(bool with_plugin) const;
  [[nodiscard]] std::set<api::ObjectRef> paused_daemon_sets(bool with_plugin) const;
  [[nodiscard]] const api::OrderAnswer* answer_to(const api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult keep_other_cards_taints(const api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult await_card_closed() const;
  [[nodiscard]] StepResult await_card(const api::NodeOperationRecord& record) const;
  [[nodiscard]] StepResult clear_driver_taint(const fleet::Device& device,
                                              const api::NodeOperationRecord& record) const;

  const fleet::Fleet& fleet_;
  const api::Repair& repair_;
  const api::RepairAttempt& attempt_;
  const api::Node& node_;
  const EvictionRefusals& refusals_;
  Time now_;
};

/// Why a pod must leave the node, to follow "because".
[[nodiscard]] std::string eviction_cause(const api::Repair& repair);

}  // namespace dray::plan
