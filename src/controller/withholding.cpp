#include "controller/withholding.h"

#include "plan/taint/withholding.h"

namespace dray::controller {

void WithholdingController::enqueue(const Changes& changes) {
  queue().add(changes.objects.nodes);
  queue().add(changes.objects.plugin_nodes);
  for (const api::PoolKey& pool : changes.stale.pools) {
    if (pool.is_device_plugin()) queue().add(pool.name);
  }
  // An order is kept for as long as its DeviceTaint is unreadable.
  if (!changes.objects.unreadable) return;
  for (const auto& [node, report] : state().fleet.plugin_reports()) queue().add(node);
}

Actions WithholdingController::reconcile(const std::string& node, Time now) {
  plan::WithholdingPlan plan = plan::plan_withholding(state().at(now), node);
  return {.writes = std::move(plan.writes), .requeue_at = plan.revisit};
}

}  // namespace dray::controller
