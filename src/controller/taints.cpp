#include "controller/taints.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/events.h"

namespace dray::controller {
namespace {

constexpr telemetry::Gauge devices_gauge{"dray_devices", "Devices in the cluster."};
constexpr telemetry::Gauge tainted_gauge{"dray_devices_tainted", "Devices that DeviceTaints take out of service."};
constexpr telemetry::Gauge taints_gauge{"dray_device_taints", "DeviceTaints."};
constexpr telemetry::Gauge conditions_gauge{"dray_device_taint_conditions",
                                            "DeviceTaints for which a condition is true."};
constexpr telemetry::Gauge drain_pods_gauge{"dray_drain_pods", "Pods still on drained devices, by what holds them."};

std::size_t count_tainted_devices(const plan::Coverage& coverage) {
  std::set<api::DeviceKey> tainted;
  for (const auto& [name, covered] : coverage.taints()) {
    if (covered.state != plan::TaintState::Active) continue;
    for (const fleet::Device& device : fleet::devices_in(covered.selection)) tainted.insert(device.key);
  }
  return tainted.size();
}

}  // namespace

TaintController::TaintController(const Runtime& runtime, OverlayController& overlays, RuleController& rules,
                                 FenceController& fences, WithholdingController& withholding, NoticeController& notices)
    : KeyedController(runtime),
      failures_{.overlays = overlays.errors(),
                .rules = rules.errors(),
                .fences = fences.errors(),
                .evictions = runtime.evictor.refusals(),
                .withholding = withholding.errors()},
      fences_(fences),
      notices_(notices) {
  overlays.on_error_change([this](const api::PoolKey& pool) {
    for (const std::string& taint : state().coverage.active_on(pool)) queue().add(taint);
  });
  withholding.on_error_change([this](const std::string& node) {
    for (const fleet::Pool* pool : state().fleet.plugin_pools_of(node)) {
      for (const std::string& taint : state().coverage.active_on(pool->key)) queue().add(taint);
    }
  });
  rules.on_error_change([this](const std::string& taint) { queue().add(taint); });
  fences.on_error_change([this](const std::string& node) { queue().add(fences_.taints_fencing(node)); });
}

void TaintController::enqueue(const Changes& changes) {
  queue().add(changes.stale.taints);
  // A drain waits for its fences, and one may be on a node that its card has left.
  for (const std::string& node : changes.objects.nodes) queue().add(fences_.taints_fencing(node));
}

Actions TaintController::reconcile(const std::string& name, Time now) {
  const fleet::Fleet& fleet = state().fleet;
  holds_.erase(name);
  const api::DeviceTaint* taint = find_in(fleet.taints(), name);
  const api::ObjectId id{api::Kind::DeviceTaint, {.name = name}};
  if (!taint) {
    notices_.request(id, {});
    fences_.request(name, {});
    return {};
  }

  const plan::TaintPlan plan = plan::plan_taint(state().at(now), *taint, failures_);
  fences_.request(name, plan.drain.fences);
  // A pod is told only a deadline that a restarted controller would keep.
  if (plan.status.evicting_since == taint->status.evicting_since &&
      plan.status.late_cards == taint->status.late_cards) {
    notices_.request(id, plan::notices_of(plan.drain, [&](const plan::Holder& holder) {
                       return plan::eviction_cause(fleet, *taint, holder.device);
                     }));
  }
  for (const plan::Holder& holder : plan.drain.everyone()) ++holds_[name][holder.hold];

  Actions actions{.can_wait = !plan.status_is_urgent, .requeue_at = plan.revisit};
  for (const api::Eviction& eviction : plan.drain.evictions)
    actions.evictions.push_back({eviction, plan::event_for(fleet, *taint, eviction, now)});
  if (plan.status != taint->status) {
    actions.writes = {api::SetStatus{taint->meta, plan.status}};
    actions.events = plan::events_for(fleet, *taint, plan.status, now);
  }
  return actions;
}

void TaintController::measure() const {
  const fleet::Fleet& fleet = state().fleet;
  const auto set = [&](const telemetry::Gauge& gauge, auto count, const telemetry::Labels& labels = {}) {
    runtime().metrics.set(gauge, labels, static_cast<double>(count));
  };
  set(devices_gauge, fleet.device_count());
  set(tainted_gauge, count_tainted_devices(state().coverage));
  set(taints_gauge, fleet.taints().size());
  for (const std::string_view type : {api::conditions::enforced, api::conditions::drained, api::conditions::blocked}) {
    const auto is_true = [&](const auto& entry) { return entry.second.status.is(type); };
    set(conditions_gauge, std::ranges::count_if(fleet.taints(), is_true), {{"condition", std::string(type)}});
  }
  api::Named<std::size_t> pods;
  for (const std::string_view hold : api::hold_names) pods.emplace(hold, 0);
  for (const auto& [name, holds] : holds_) {
    for (const auto& [hold, count] : holds) pods.at(std::string(api::name_of(hold))) += count;
  }
  for (const auto& [hold, count] : pods) set(drain_pods_gauge, count, {{"hold", hold}});
}

}  // namespace dray::controller
