#include "controller/node_orders.h"

#include "base/lookup.h"
#include "plan/node/orders.h"

namespace dray::controller {

void NodeOrderController::enqueue(const Changes& changes) {
  const fleet::Changes& objects = changes.objects;
  if (objects.budgets || objects.workloads || objects.unreadable) queue().add(draining_);
  const auto add_if_concerned = [&](const std::string& name) {
    if (draining_.contains(name) || state().coverage.ordered_nodes().contains(name)) queue().add(name);
  };
  for (const auto* names : {&changes.stale.nodes, &objects.nodes, &objects.plugin_nodes}) {
    for (const std::string& name : *names) add_if_concerned(name);
  }
  for (const api::PoolKey& key : objects.usage) {
    const fleet::Pool* pool = find_in(state().fleet.pools(), key);
    if (pool && !pool->node.empty()) {
      add_if_concerned(pool->node);
    } else {
      queue().add(draining_);
    }
  }
}

Actions NodeOrderController::reconcile(const std::string& name, Time now) {
  const api::Node* node = find_in(state().fleet.nodes(), name);
  plan::OrderPlan plan = node ? plan::plan_orders(state().fleet, *node, state().coverage.verdict_on_due_order(name),
                                                  runtime().evictor.refusals(), now)
                              : plan::OrderPlan{};
  notices_.request({api::Kind::Node, {.name = name}}, std::move(plan.notices));
  draining_.erase(name);
  Actions actions{.writes = std::move(plan.writes), .events = std::move(plan.events), .requeue_at = plan.revisit};
  if (plan.drain.holders.empty()) return actions;

  draining_.insert(name);
  // Not every change to a pod is traced to its node.
  keep_earliest(actions.requeue_at, now + std::chrono::seconds(5));
  const api::NodeOrder order = api::current_order_of(*node).value_or(api::NodeOrder{});
  for (const api::Eviction& eviction : plan.drain.evictions)
    actions.evictions.push_back({eviction, plan::event_for(name, order, eviction, now)});
  return actions;
}

}  // namespace dray::controller
