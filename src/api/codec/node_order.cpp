#include "api/node_order.h"

#include "api/codec/codec.h"
#include "api/codec/drain_rules.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

Time read_required_time(const Field& field) { return field.unwrap(parse_time(field.view())); }

NodeOrder read_node_order(const Field& field) {
  NodeOrder order{.requested_by = field.required("requestedBy"),
                  .reason = field["reason"].text(),
                  .start_at = read_required_time(field["startAt"]),
                  .node_labels = read_label_selector(field["nodeSelector"]),
                  .override_limit = field["overrideLimit"].flag(),
                  .has_foreign_cordon = field["foreignCordon"].flag(),
                  .has_own_cordon = field["ownCordon"].flag(),
                  .held_back = field["heldBack"].text()};
  if (const Field since = field["foreignCordonSince"]) order.foreign_cordon_since = read_required_time(since);
  if (const Field drain = field["drain"]) {
    order.drain = {.rules = read_drain_rules(drain),
                   .pod_selector = read_label_selector(drain["podSelector"]),
                   .wait_for_jobs = read_duration(drain["waitForJobs"]).value_or(Duration{}),
                   .since = read_required_time(drain["since"])};
  }
  return order;
}

json::object ordered_drain_json(const OrderedDrain& drain) {
  json::object out{{"since", format_time(drain.since)}, {"waitForJobs", format_duration(drain.wait_for_jobs)}};
  add_drain_rules(out, drain.rules);
  set_if_any(out, "podSelector", label_selector_json(drain.pod_selector));
  return out;
}

std::optional<NodeOrder> order_in(const Meta& node, std::string_view key) {
  if (node.annotation(key).empty()) return std::nullopt;
  Result<NodeOrder> order = read_json(node.annotation(key), read_node_order);
  return order ? std::optional(*std::move(order)) : std::nullopt;
}

}  // namespace

std::optional<Time> cordon_time_of(const Node& node) {
  const Taint* taint = find_by(node.taints, cordon_taint().key, &Taint::key);
  return taint ? taint->time_added : std::nullopt;
}

std::optional<NodeOrder> planned_order_of(const Node& node) { return order_in(node.meta, keys::planned_order); }

std::optional<NodeOrder> current_order_of(const Node& node) {
  std::optional<NodeOrder> order = node.unschedulable ? order_in(node.meta, keys::order) : std::nullopt;
  if (!order || !cordon_owner(node).empty()) return order;
  const bool is_same_cordon = !order->foreign_cordon_since || order->foreign_cordon_since == cordon_time_of(node);
  return order->has_foreign_cordon && is_same_cordon ? order : std::nullopt;
}

void set_order(Meta& node, std::string_view key, const NodeOrder& order) {
  json::object out{{"requestedBy", order.requested_by}, {"startAt", format_time(order.start_at)}};
  set_if_any(out, "reason", json::string(order.reason));
  if (order.drain) out["drain"] = ordered_drain_json(*order.drain);
  set_if_any(out, "nodeSelector", label_selector_json(order.node_labels));
  set_if_any(out, "overrideLimit", order.override_limit);
  set_if_any(out, "foreignCordon", order.has_foreign_cordon);
  if (order.foreign_cordon_since) out["foreignCordonSince"] = format_time(*order.foreign_cordon_since);
  set_if_any(out, "ownCordon", order.has_own_cordon);
  set_if_any(out, "heldBack", json::string(order.held_back));
  node.annotations[key] = to_compact_json(out);
}

}  // namespace dray::api
