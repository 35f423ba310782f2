#include "controller/runtime/manager.h"

#include <algorithm>

#include "api/node_order.h"
#include "base/lookup.h"
#include "telemetry/log.h"

namespace dray::controller {

Manager::Manager(const MakeControllers& make_controllers, const Settings& settings, Clock clock, Writer& writer,
                 telemetry::Metrics& metrics, std::function<void()> recheck_features)
    : clock_(std::move(clock)),
      state_{.fleet = fleet::Fleet(settings.ids), .coverage = plan::Coverage(settings.limit, settings.max_overlays)},
      evictor_(clock_, writer, metrics,
               [this](const Evictor::Attempt& attempt) {
                 for (const auto& controller : controllers_) controller->note_refusal(attempt);
               }),
      controllers_(
          make_controllers({state_, clock_, writer, evictor_, metrics, std::move(recheck_features)}, settings)) {}

void Manager::apply(std::vector<api::Update> updates) {
  const Time now = clock_();
  for (api::Update& update : updates) {
    note_echo(update);
    note_allocation_time(update, now);
  }
  publish(state_.fleet.apply(std::move(updates)), now);
}

void Manager::set_absent(api::Kind kind, bool is_absent) {
  if (state_.absent_kinds.contains(kind) == is_absent) return;
  if (is_absent) {
    state_.absent_kinds.insert(kind);
  } else {
    state_.absent_kinds.erase(kind);
    enqueue_everything();
  }
}

std::optional<Time> Manager::run(api::Features features) {
  const Time now = clock_();
  features = trusted_part_of(features);
  if (features != state_.features) {
    state_.features = features;
    enqueue_everything();
  }
  publish_due(now);
  state_.coverage.commit();
  for (const auto& controller : controllers_) controller->run(now);

  // Asked only now, since a controller may have queued keys of one that ran before it.
  std::optional<Time> next;
  for (const auto& controller : controllers_) keep_earliest(next, controller->next_run(now));
  for (const auto& [id, time] : due_times_) keep_earliest(next, time);
  return next;
}

void Manager::suspend() {
  for (const auto& controller : controllers_) controller->suspend();
}

void Manager::measure() const {
  for (const auto& controller : controllers_) controller->measure();
}

void Manager::note_echo(const api::Update& update) {
  if (std::holds_alternative<api::Listing>(update)) return;
  const auto* object = std::get_if<api::Object>(&update);
  const api::ObjectId id = object ? api::id_of(*object) : std::get<api::ObjectId>(update);
  for (const auto& controller : controllers_) controller->note_echo(id);
}

/// Most schedulers do not record when they allocate a claim, so the time at which the watch shows it stands in.
void Manager::note_allocation_time(api::Update& update, Time now) const {
  auto* claim = std::get_if<api::Claim>(std::get_if<api::Object>(&update));
  if (!claim || claim->allocations.empty() || claim->allocated_at) return;
  const api::Claim* before = find_in(state_.fleet.claims(), claim->meta.ref());
  if (before) claim->allocated_at = before->allocations.empty() ? now : before->allocated_at;
}

/// A scheduler that has ignored a taint stays distrusted for as long as this process runs or a DeviceTaint records it.
api::Features Manager::trusted_part_of(api::Features features) {
  const auto was_ignored = [](const auto& entry) { return entry.second.status.scheduler_ignores_taints; };
  if (!distrusts_scheduler_ && features.need_scheduler_gates() &&
      std::ranges::any_of(state_.fleet.taints(), was_ignored)) {
    log::warn(
        "the scheduler has allocated a tainted device, so it lacks the API server's feature gates; hiding devices "
        "instead");
    distrusts_scheduler_ = true;
  }
  return distrusts_scheduler_ ? api::Features{.server_minor = features.server_minor, .scheduler_ignores_taints = true}
                              : features;
}

void Manager::publish(fleet::Changes objects, Time now) {
  const auto set_due_time = [&](const api::ObjectId& id, std::optional<Time> time) {
    due_times_.erase(id);
    if (time && *time > now) due_times_.emplace(id, *time);
  };
  for (const std::string& name : objects.taints) {
    const api::DeviceTaint* taint = find_in(state_.fleet.taints(), name);
    set_due_time({api::Kind::DeviceTaint, {.name = name}}, taint ? taint->spec.next_change(now) : std::nullopt);
  }
  for (const std::string& name : objects.nodes) {
    const api::Node* node = find_in(state_.fleet.nodes(), name);
    const auto order = node ? api::planned_order_of(*node) : std::nullopt;
    set_due_time({api::Kind::Node, {.name = name}}, order ? std::optional(order->start_at) : std::nullopt);
  }
  Changes changes{.objects = std::move(objects)};
  state_.coverage.refresh(state_.fleet, changes.objects, now, changes.stale);
  for (const auto& controller : controllers_) controller->enqueue(changes);
}

/// No object changes when such a time comes, but cards leave or return, which the limit must know.
void Manager::publish_due(Time now) {
  fleet::Changes due;
  for (const auto& [id, time] : due_times_) {
    if (time <= now) (id.kind == api::Kind::Node ? due.nodes : due.taints).insert(id.ref.name);
  }
  if (!due.taints.empty() || !due.nodes.empty()) publish(std::move(due), now);
}

void Manager::enqueue_everything() {
  Changes all;
  for (const auto& [name, taint] : state_.fleet.taints()) all.stale.taints.insert(name);
  for (const auto& [name, patch] : state_.fleet.patches()) all.stale.patches.insert(name);
  for (const auto& [key, pool] : state_.fleet.pools()) all.stale.pools.insert(key);
  for (const auto& [name, node] : state_.fleet.nodes()) all.objects.nodes.insert(name);
  for (const auto& [name, inventory] : state_.fleet.inventories()) all.objects.inventories.insert(name);
  for (const auto& controller : controllers_) controller->enqueue(all);
}

}  // namespace dray::controller
