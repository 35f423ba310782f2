#include "plan/node/orders.h"

#include <map>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "plan/drain/arrivals.h"
#include "plan/node/edits.h"

namespace dray::plan {
namespace {

std::string owner_name_of(const api::NodeOrder& order) {
  return fmt::format("the {} of the nodes with {}", order.noun(), api::text_of(order.node_labels));
}

api::CardCounts cards_ordered_out(const fleet::Fleet& fleet, const std::string& node) {
  return cards_on(fleet, node, {});  // A cordon closes the node for every driver.
}

api::Event node_event(const api::Node& node, bool is_warning, std::string reason, std::string message, Time now) {
  return {api::Kind::Node, node.meta.ref(), node.meta.uid, is_warning, std::move(reason), std::move(message), now};
}

/// Starts the order that is due, or records why the limit holds it back. Returns the event that says so.
api::Event start_or_hold_back(api::Node& node, api::NodeOrder order, const std::string& held_back, Time now) {
  const std::string what =
      fmt::format("The {} that {} planned for {}", order.noun(), order.requested_by, format_time(order.start_at));
  if (!held_back.empty()) {
    order.held_back = held_back;
    api::set_order(node.meta, api::keys::planned_order, order);
    return node_event(node, true, "OverLimit", fmt::format("{} waits, since {}", what, held_back), now);
  }
  start_plan_if_due(node, now);
  return node_event(node, false, "PlannedOrderStarted", what + " has started", now);
}

void continue_drain(const fleet::Fleet& fleet, api::Node& node, const api::NodeOrder& order,
                    const EvictionRefusals& refusals, Time now, OrderPlan& plan) {
  plan.drain = plan_drain(fleet, drain_scope_of(node.meta.name, order), refusals, now);
  plan.notices = notices_of(plan.drain, [&](const Holder&) { return eviction_cause(node.meta.name, order); });
  plan.revisit = plan.drain.revisit;
  if (!plan.drain.holders.empty()) return;
  if (now < order.start_at + binding_lag) return keep_earliest(plan.revisit, order.start_at + binding_lag);
  finish_drain(node);
  const std::size_t left = plan.drain.bystanders.size();
  const std::string exception = left == 0 ? "" : fmt::format(", except for {} that may stay", counted(left, "pod"));
  plan.events.push_back(node_event(node, false, "Drained", "No pod holds the node's devices" + exception, now));
}

api::OrderedDrain joined_drains(const api::OrderedDrain& under_way, api::OrderedDrain next) {
  if (!next.has_scope_of(under_way)) return next;
  next.rules.consent = either_consent(next.rules.consent, under_way.rules.consent);
  if (under_way.deadline() < next.deadline()) {
    next.since = under_way.since;
    next.wait_for_jobs = under_way.wait_for_jobs;
  }
  return next;
}

}  // namespace

bool has_an_order(const api::Node& node) {
  return node.meta.annotations.contains(api::keys::order) || node.meta.annotations.contains(api::keys::planned_order);
}

bool has_own_cordon(const api::Node& node) {
  const auto order = api::current_order_of(node);
  if (order && !order->node_labels.empty()) return order->has_own_cordon;
  const std::string_view owner = api::cordon_owner(node);
  const auto record = api::operation_record_of(node.meta);
  return !owner.empty() && owner != driver_pod_owner && !(record && owner == owner_in(*record));
}

void record_order(api::Node& node, api::NodeOrder order) {
  order.has_foreign_cordon = has_foreign_cordon(node);
  order.foreign_cordon_since = order.has_foreign_cordon ? api::cordon_time_of(node) : std::nullopt;
  api::set_order(node.meta, api::keys::order, order);
}

void start_order(api::Node& node, api::NodeOrder order) {
  if (const auto earlier = api::current_order_of(node); earlier && earlier->drain)
    order.drain = order.drain ? joined_drains(*earlier->drain, *order.drain) : *earlier->drain;
  order.has_own_cordon = !order.node_labels.empty() && has_own_cordon(node);
  if (!order.has_own_cordon) cordon(node, order.requested_by, order.reason);
  if (order.drain) node.meta.annotations[api::keys::draining] = "true";
  record_order(node, std::move(order));
}

void start_plan_if_due(api::Node& node, Time now) {
  auto order = api::planned_order_of(node);
  if (!order || order->start_at > now) return;
  order->held_back.clear();
  order->start_at = whole_seconds(now);
  if (order->drain) order->drain->since = order->start_at;
  node.meta.annotations.erase(std::string(api::keys::planned_order));
  start_order(node, *std::move(order));
}

void finish_drain(api::Node& node) {
  auto order = api::current_order_of(node);
  if (!order) return;
  order->drain.reset();
  api::set_order(node.meta, api::keys::order, *order);
}

void note_own_cordon(api::Node& node) {
  auto order = api::current_order_of(node);
  if (!order || order->node_labels.empty() || order->has_foreign_cordon) return;
  order->has_own_cordon = true;
  api::set_order(node.meta, api::keys::order, *order);
}

NodeScope drain_scope_of(const std::string& node, const api::NodeOrder& order) {
  const api::OrderedDrain drain = order.drain.value_or(api::OrderedDrain{});
  return {.node = node,
          .rules = drain.rules,
          .pod_selector = drain.pod_selector,
          .closed_at = order.start_at,
          .wait_for_jobs = drain.wait_for_jobs,
          .evicting_since = drain.since,
          .is_all_or_nothing = false};
}

void count_ordered_node(UnavailableCards& unavailable, const fleet::Fleet& fleet, const api::Node& node) {
  if (const auto order = api::current_order_of(node); order && order->is_limited())
    unavailable.add(fleet, node.meta.name, cards_ordered_out(fleet, node.meta.name), owner_name_of(*order));
}

std::string admit_nodes(UnavailableCards& unavailable, const fleet::Fleet& fleet, const std::vector<std::string>& nodes,
                        const api::NodeOrder& order) {
  if (!order.is_limited()) return "";
  api::Named<api::CardCounts> cards;
  for (const std::string& node : nodes) cards.emplace(node, cards_ordered_out(fleet, node));
  if (std::string violation = unavailable.violation_by(fleet, cards); !violation.empty()) return violation;
  for (const auto& [node, counts] : cards) unavailable.add(fleet, node, counts, owner_name_of(order));
  return "";
}

api::Named<std::string> admit_due_orders(UnavailableCards& unavailable, const fleet::Fleet& fleet,
                                         const std::set<std::string>& nodes, Time now) {
  struct Group {
    api::NodeOrder order;
    std::vector<std::string> nodes;
  };
  std::map<std::tuple<Time, std::string, bool>, Group> groups;
  for (const std::string& name : nodes) {
    const auto order = api::planned_order_of(fleet.nodes().at(name));
    if (!order || order->start_at > now) continue;
    Group& group = groups[{order->start_at, api::text_of(order->node_labels), order->override_limit}];
    group.order = *order;
    group.nodes.push_back(name);
  }
  api::Named<std::string> verdicts;
  for (const auto& [key, group] : groups) {
    const std::string violation = admit_nodes(unavailable, fleet, group.nodes, group.order);
    for (const std::string& name : group.nodes) verdicts.emplace(name, violation);
  }
  return verdicts;
}

std::string eviction_cause(const std::string& node, const api::NodeOrder& order) {
  return fmt::format("{} is draining node {}{}{}", order.requested_by, node, order.reason.empty() ? "" : ": ",
                     order.reason);
}

api::Event event_for(const std::string& node, const api::NodeOrder& order, const api::Eviction& eviction, Time now) {
  return {.about = eviction.pod,
          .about_uid = eviction.uid,
          .warning = true,
          .reason = "NodeDrainEviction",
          .message = "Evicted because " + eviction_cause(node, order),
          .time = now};
}

OrderPlan plan_orders(const fleet::Fleet& fleet, const api::Node& node, const std::string* held_back,
                      const EvictionRefusals& refusals, Time now) {
  OrderPlan plan;
  api::Node edited = node;
  const auto current = api::current_order_of(node);
  if (!node.unschedulable) edited.meta.annotations.erase(std::string(api::keys::order));
  if (current && current->drain) continue_drain(fleet, edited, *current, refusals, now, plan);
  if (const auto planned = api::planned_order_of(node); planned && held_back)
    plan.events.push_back(start_or_hold_back(edited, *planned, *held_back, now));
  plan.writes = writes_for(node, std::move(edited));
  return plan;
}

}  // namespace dray::plan
