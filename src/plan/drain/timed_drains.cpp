#include "plan/drain/timed_drains.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/node/orders.h"

namespace dray::plan {
namespace {

/// The pods that are pending today say nothing of who will be on its way at a later start.
Drain without_arrivals(Drain drain) {
  std::erase_if(drain.holders, [](const Holder& holder) { return holder.hold == api::HoldReason::Arriving; });
  return drain;
}

bool has_times(const api::DeviceTaintSpec& spec, Time now) {
  const bool has_deadline = spec.eviction.wait_for_jobs > Duration{} || spec.eviction.ignore_budgets_after;
  return spec.taint.effect == api::Effect::NoExecute && !spec.expired(now) && (has_deadline || spec.is_planned(now));
}

void add_orders_of(const fleet::Fleet& fleet, const api::Node& node, Time now, std::vector<TimedDrain>& drains) {
  const api::ObjectId source{api::Kind::Node, node.meta.ref()};
  if (const auto order = api::current_order_of(node); order && order->drain)
    drains.push_back({source, std::nullopt, expected_drain(fleet, node.meta.name, *order, now)});
  if (const auto order = api::planned_order_of(node); order && order->drain)
    drains.push_back({source, order->start_at, expected_drain(fleet, node.meta.name, *order, now)});
}

}  // namespace

Drain expected_drain(const fleet::Fleet& fleet, const api::DeviceTaint& taint, const fleet::Selection& selection,
                     Time now) {
  api::DeviceTaintSpec spec = taint.spec;
  spec.taint.effect = api::Effect::NoExecute;
  const api::DeviceTaintStatus& status = taint.status;
  const Time start = std::max(now, spec.start_at.value_or(now));
  const CardScope scope{.spec = spec,
                        .selection = selection,
                        .closed_at = status.in_force_since.value_or(start),
                        .evicting_since = status.evicting_since.value_or(whole_seconds(start)),
                        .late_cards = status.late_cards};
  Drain drain = plan_drain(fleet, scope, {}, start);
  return start > now ? without_arrivals(std::move(drain)) : drain;
}

Drain expected_drain(const fleet::Fleet& fleet, const std::string& node, const api::NodeOrder& order, Time now) {
  Drain drain = plan_drain(fleet, drain_scope_of(node, order), {}, std::max(now, order.start_at));
  return order.start_at > now ? without_arrivals(std::move(drain)) : drain;
}

std::vector<TimedDrain> timed_drains(const fleet::Fleet& fleet, Time now) {
  std::vector<TimedDrain> drains;
  api::Named<std::vector<const fleet::Pool*>> pools_by_taint;
  for (const auto& [name, taint] : fleet.taints()) {
    const bool is_held_back = taint.status.describes_current_spec(taint.meta) && !taint.status.evicting_since;
    if (!has_times(taint.spec, now) || (is_held_back && !taint.spec.is_planned(now))) continue;
    if (pools_by_taint.empty()) pools_by_taint = fleet::pools_near_each_taint(fleet);
    fleet::Selection selection;
    for (const fleet::Pool* pool : pools_by_taint.at(name)) fleet::reselect(selection, taint, fleet, pool->key);
    drains.push_back({.source = {api::Kind::DeviceTaint, taint.meta.ref()},
                      .planned_for = taint.spec.is_planned(now) ? taint.spec.start_at : std::nullopt,
                      .drain = expected_drain(fleet, taint, selection, now)});
  }
  for (const auto& [name, node] : fleet.nodes()) add_orders_of(fleet, node, now, drains);
  return drains;
}

std::string PodDeadline::text(Time now) const {
  return fmt::format("{}, for the drain of {}", format_time_from(time, now), source.text());
}

PodDeadlines deadlines_in(const fleet::Fleet& fleet, Time now) {
  PodDeadlines deadlines;
  for (const TimedDrain& each : timed_drains(fleet, now)) {
    for (const Holder& holder : each.drain.holders) {
      const std::optional<Time> time = std::max({holder.deadline, holder.may_run_until, each.planned_for});
      if (!time || holder.pod.empty() || !api::is_to_be_evicted(holder.hold)) continue;
      const PodDeadline* known = find_in(deadlines, api::ObjectRef{holder.ns, holder.pod});
      if (!known || *time < known->time) deadlines[{holder.ns, holder.pod}] = {*time, each.source};
    }
  }
  return deadlines;
}

}  // namespace dray::plan
