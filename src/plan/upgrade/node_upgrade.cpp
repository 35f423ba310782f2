#include "plan/upgrade/node_upgrade.h"

#include <ranges>

#include "base/lookup.h"
#include "plan/node/driver_work.h"
#include "plan/node/waits.h"
#include "plan/upgrade/steps.h"

namespace dray::plan {
namespace {

/// The list refers to all three arguments.
std::vector<OperationStep> step_list(const UpgradeSteps& steps, const UpgradeTarget& target, const api::Node& node) {
  using enum api::Step;
  const api::StepTimeouts& timeouts = target.upgrade.spec.timeouts;
  const auto labels_paused_so_far = [](const api::NodeOperationRecord& record) {
    const auto keys = record.paused | std::views::keys;
    return std::set<std::string>(keys.begin(), keys.end());
  };
  std::vector<OperationStep> list{
      {.name = WaitForPods,
       .run = [&](NodeDraft&) { return steps.wait_for_pods(); },
       .timeout = timeouts.wait_for_pods,
       .is_skipped = !target.awaited_pods,
       .can_pause = true},
      {.name = Evict,
       .run = [&](NodeDraft& draft) { return steps.evict(draft.record); },
       .timeout = timeouts.evict,
       .can_pause = true},
      {.name = PauseOperands,
       .run = [&](NodeDraft& draft) { return steps.pause(draft, /*with_plugin=*/false); },
       .timeout = timeouts.pause,
       .paused_labels =
           [&](const api::NodeOperationRecord&) { return target.labels_to_pause(node, /*with_plugin=*/false); }},
      {.name = PausePlugin,
       .run = [&](NodeDraft& draft) { return steps.pause(draft, /*with_plugin=*/true); },
       .timeout = timeouts.pause,
       .paused_labels =
           [&](const api::NodeOperationRecord&) { return target.labels_to_pause(node, /*with_plugin=*/true); }},
      {.name = ReplaceDriver,
       .run = [&](NodeDraft& draft) { return steps.replace_driver(draft.record); },
       .timeout = timeouts.replace,
       .paused_labels = labels_paused_so_far},
      {.name = Resume,
       .run = [&](NodeDraft& draft) { return steps.resume(draft.record); },
       .timeout = timeouts.validate},
      {.name = Validate,
       .run = [&](NodeDraft& draft) { return steps.validate(draft.record); },
       .timeout = timeouts.validate}};
  for (OperationStep& step : list) step.shares_cordon = may_have_new_driver(step.name);
  return list;
}

}  // namespace

NodePlan plan_node_upgrade(const UpgradeTarget& target, const api::Node& node, const EvictionRefusals& refusals,
                           Time now) {
  const api::Upgrade& upgrade = target.upgrade;
  const UpgradeSteps steps(target, node, refusals, now);
  const NodeOperation operation{.owner = as_operation_owner(upgrade),
                                .noun = "upgrade",
                                .is_paused = upgrade.spec.paused,
                                .attempt = upgrade.spec.attempt,
                                .blocker = is_with_gpu_operator(node) ? "gpu-operator is upgrading this node too" : "",
                                .on_start = [&](api::NodeOperationRecord& record) { steps.record_devices(record); },
                                .steps = step_list(steps, target, node)};
  NodePlan plan = plan_node_operation(operation, node, now);
  // A failed step does not run again, so only the stored status knows what it was waiting for.
  const api::NodeProgress* stored = find_by(upgrade.status.nodes, node.meta.name, &api::NodeProgress::node);
  if (plan.progress.failed && stored) {
    plan.progress.pod = stored->pod;
    plan.progress.budget = stored->budget;
  }
  return plan;
}

bool only_waits(const UpgradeTarget& target, const api::Node& node, Time now) {
  const auto record = api::operation_record_of(node.meta);
  const api::Pod* driver = target.driver_on(node.meta.name);
  if (!record || !record->failure.empty() || !target.is_outdated(node) || driver->meta.deleting) return false;
  if (record->step != api::Step::Evict) return record->step == api::Step::WaitForPods;
  return !all_are_leaving(drain_for(target, node, {}, now).holders);
}

Drain drain_for(const UpgradeTarget& target, const api::Node& node, const EvictionRefusals& refusals, Time now,
                std::set<const api::Pod*> evicted_before) {
  return plan_drain(target.fleet, drain_scope_of(target, node, now), refusals, now, std::move(evicted_before));
}

}  // namespace dray::plan
