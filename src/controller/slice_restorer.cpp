#include "controller/slice_restorer.h"

#include "base/lookup.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr telemetry::Counter restored_counter{"dray_slices_restored_total",
                                              "ResourceSlices that were put back after a kubelet restart."};

}  // namespace

SliceRestorer::SliceRestorer(const Runtime& runtime, plan::WatchdogSettings settings)
    : KeyedController(runtime), settings_(std::move(settings)) {
  runtime.metrics.add(restored_counter, {}, 0);
}

void SliceRestorer::enqueue(const Changes& changes) {
  queue().add(changes.objects.nodes);
  queue().add(changes.objects.inventories);
  // Any pod of a node, the plugin's too, counts as a change in the usage of its pools.
  for (const api::PoolKey& key : changes.objects.usage) {
    if (const fleet::Pool* pool = find_in(state().fleet.pools(), key); pool && settings_.may_repair(key.driver))
      queue().add(pool->node);
  }
}

/// A copy that is not kept up to date could lack a taint that the driver has added since.
void SliceRestorer::on_suspend() {
  for (const auto& [node, memory] : memories_) queue().add(node);
  memories_.clear();
}

void SliceRestorer::log_new_obstacles(const std::string& node, plan::RestoreObstacles obstacles) {
  plan::RestoreObstacles& logged = logged_obstacles_[node];
  for (const auto& [pool, obstacle] : obstacles) {
    if (logged[pool] != obstacle) log::info("not restoring the slices of pool {}: {}", pool.text(), obstacle);
  }
  logged = std::move(obstacles);
}

Actions SliceRestorer::reconcile(const std::string& name, Time now) {
  const fleet::Fleet& fleet = state().fleet;
  const api::Node* node = find_in(fleet.nodes(), name);
  if (!node) {
    memories_.erase(name);
    logged_obstacles_.erase(name);
    return {};
  }
  plan::SliceMemory& memory = memories_[name];
  plan::remember_slices(memory, fleet, *node, settings_, now);
  plan::RestorePlan plan = plan::plan_restore(memory, fleet, *node, settings_, now);
  log_new_obstacles(name, std::move(plan.obstacles));
  const auto note_restored = [this, name, start = memory.kubelet_start, slices = std::move(plan.restored)] {
    runtime().metrics.add(restored_counter, {}, static_cast<double>(slices.size()));
    if (plan::SliceMemory* current = find_in(memories_, name); current && current->kubelet_start == start)
      current->restored.insert(slices.begin(), slices.end());
  };
  return {.writes = std::move(plan.writes),
          .events = std::move(plan.events),
          .requeue_at = plan.revisit,
          .on_success = note_restored};
}

}  // namespace dray::controller
