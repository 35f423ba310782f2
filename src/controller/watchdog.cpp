#include "controller/watchdog.h"

#include <map>

#include "base/lookup.h"

namespace dray::controller {
namespace {

/// The first look at a large fleet writes once for each node, which must not crowd out anything else.
constexpr std::size_t most_inventories_at_once = 16;

constexpr telemetry::Counter repairs_counter{"dray_pool_repairs_total",
                                             "Restarts of a driver's plugin pod to get a lost pool back."};
constexpr telemetry::Gauge lost_gauge{"dray_pool_lost",
                                      "1 for each pool that stays missing, incomplete or empty on a Ready node."};

}  // namespace

WatchdogController::WatchdogController(const Runtime& runtime, plan::WatchdogSettings settings, bool is_enabled)
    : KeyedController(runtime, {.most_writing_keys = most_inventories_at_once}),
      settings_(std::move(settings)),
      is_enabled_(is_enabled) {
  runtime.metrics.add(repairs_counter, {}, 0);
}

void WatchdogController::enqueue(const Changes& changes) {
  if (!is_enabled_) return;
  queue().add(changes.objects.nodes);
  queue().add(changes.objects.inventories);
  for (const std::string& node : changes.objects.inventories) {
    const api::Inventory* inventory = find_in(state().fleet.inventories(), node);
    if (!inventory) continue;
    for (const api::PoolRecord& record : inventory->pools) {
      if (record.repaired_at) restarts_.emplace(*record.repaired_at, node);
    }
  }
}

Actions WatchdogController::reconcile(const std::string& node, Time now) {
  if (state().absent_kinds.contains(api::Kind::Inventory)) return {};
  restarts_.erase(restarts_.begin(), restarts_.lower_bound({now - plan::repair_window, ""}));
  const auto limit = restarts_.size() < settings_.max_repairs ? plan::FleetLimit::HasRoom : plan::FleetLimit::Reached;
  plan::WatchdogPlan plan = plan::plan_watchdog(state().fleet, node, settings_, limit, now);

  const Priority priority = plan.events.empty() ? Priority::Background : Priority::Enforce;
  Actions actions{.writes = std::move(plan.writes),
                  .priority = priority,
                  .events = std::move(plan.events),
                  .requeue_at = plan.revisit};
  if (plan.repairs && !queue().is_writing(node)) {
    restarts_.emplace(whole_seconds(now), node);
    actions.on_success = [this] { runtime().metrics.add(repairs_counter, {}); };
  }
  return actions;
}

void WatchdogController::measure() const {
  std::map<telemetry::Labels, double> lost;
  for (const auto& [node, inventory] : state().fleet.inventories()) {
    for (const api::PoolRecord& record : inventory.pools) {
      if (!api::is_loss(record.state)) continue;
      lost[{{"node", node},
            {"driver", record.pool.driver},
            {"pool", record.pool.name},
            {"state", std::string(name_of(record.state))}}] = 1;
    }
  }
  runtime().metrics.replace(lost_gauge, lost);
}

}  // namespace dray::controller
