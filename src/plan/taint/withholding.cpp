#include "plan/taint/withholding.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/plugin_reports.h"
#include "fleet/plugin_usage.h"
#include "plan/drain/arrivals.h"
#include "plan/taint/leftovers.h"

namespace dray::plan {
namespace {

/// Since when the node has been closed for a card to be withheld; nothing if it is open.
std::optional<Time> closed_since(const api::Node& node) {
  const api::Taint* taint = find_by(node.taints, api::keys::withholding, &api::Taint::key);
  return taint ? std::optional(taint->time_added.value_or(Time{})) : std::nullopt;
}

api::Write open_node(const api::Node& node) {
  api::SetNodeTaints write{.meta = node.meta, .taints = node.taints};
  std::erase_if(write.taints, [](const api::Taint& taint) { return taint.key == api::keys::withholding; });
  return write;
}

api::Write close_node(const api::Node& node, Time now) {
  api::SetNodeTaints write{.meta = node.meta, .taints = node.taints};
  write.taints.push_back({.key = std::string(api::keys::withholding),
                          .effect = api::Effect::NoSchedule,
                          .time_added = whole_seconds(now)});
  return write;
}

api::Write set_orders(const api::PluginReport& report, std::vector<api::WithheldCard> orders) {
  return api::MergePatch{.from = report, .to = api::PluginReport{report.meta, {std::move(orders)}}};
}

/// The orders that the node's taints call for, sorted by card. Those that are stored already keep their time.
std::vector<api::WithheldCard> wanted_orders(const Context& context, const api::PluginReport& report) {
  api::Named<std::set<std::string>> taints_by_card;
  for (const fleet::Pool* pool : context.fleet.plugin_pools_of(report.meta.name)) {
    for (const std::string& taint : context.coverage.active_on(pool->key)) {
      for (const fleet::Device& device : context.coverage.taints().at(taint).selection.at(pool->key))
        taints_by_card[device.card()].insert(taint);
    }
  }
  for (const api::WithheldCard& order : report.spec.withhold) {
    for (const std::string& taint : order.taints) {
      if (context.fleet.unreadable().contains({api::Kind::DeviceTaint, {.name = taint}}))
        taints_by_card[order.id].insert(taint);
    }
  }
  std::vector<api::WithheldCard> orders;
  for (const auto& [card, taints] : taints_by_card) {
    const api::WithheldCard* stored = fleet::order_to_withhold(report, card);
    orders.push_back({card, {taints.begin(), taints.end()}, stored ? stored->since : whole_seconds(context.now)});
  }
  return orders;
}

/// Whether the scheduler has sent the node a pod that kubelet has not given its devices yet.
bool has_pod_awaiting_devices(const fleet::Fleet& fleet, const std::string& node) {
  return std::ranges::any_of(fleet.plugin_pools_of(node), [&](const fleet::Pool* pool) {
    return std::ranges::any_of(fleet::PluginUsage(fleet, *pool).unreported_requests(),
                               [](const fleet::PluginRequest& each) {
                                 return each.pod->phase == api::Phase::Pending && !each.pod->meta.deleting;
                               });
  });
}

/// Whether the Node counts no device that the agent withholds.
bool shows_withheld_cards(const api::Node& node, const api::PluginReport& report) {
  return std::ranges::all_of(report.status.devices, [&](const api::PluginDevice& device) {
    return !device.withheld ||
           fleet::count_in(node.allocatable, device.resource) <= fleet::count_offered(report, device.resource);
  });
}

/// Until when a closed node must wait before the agent may be ordered; nothing if it need not.
std::optional<Time> admission_deadline(const Context& context, const std::string& node, Time closed_at) {
  // The taint's time is rounded down to a second.
  const Time settled = closed_at + binding_lag + std::chrono::seconds(1);
  if (context.now < settled) return settled;
  const Time latest = closed_at + longest_wait_for_admission;
  if (context.now < latest && has_pod_awaiting_devices(context.fleet, node)) return latest;
  return std::nullopt;
}

/// Until when a closed node must wait for its orders to show; nothing if they do, or have taken too long. An order that
/// was called off counts too, since the agent may be carrying it out just now.
std::optional<Time> agent_deadline(const api::Node& node, const api::PluginReport& report, Time closed_at, Time now) {
  bool shows = report.status.observed_generation >= report.meta.generation && shows_withheld_cards(node, report);
  Time last_ordered = closed_at;
  for (const api::WithheldCard& order : report.spec.withhold) {
    shows = shows && fleet::is_card_withheld(report, order.id);
    last_ordered = std::max(last_ordered, order.since);
  }
  const Time deadline = last_ordered + longest_wait_for_agent;
  return shows || now >= deadline ? std::nullopt : std::optional(deadline);
}

/// Whether the card is offered, or will be once the agent has handed it back.
bool has_healthy_device(const api::PluginReport& report, std::string_view card) {
  return std::ranges::any_of(report.status.devices, [&](const api::PluginDevice& device) {
    return device.healthy && equals_ignoring_case(device.card, card);
  });
}

}  // namespace

WithholdingPlan plan_withholding(const Context& context, const std::string& node_name) {
  const api::Node* node = find_in(context.fleet.nodes(), node_name);
  const api::PluginReport* report = context.fleet.plugin_report_of(node_name);
  const std::optional<Time> closed_at = node ? closed_since(*node) : std::nullopt;
  WithholdingPlan plan;
  bool must_be_closed = false;

  if (report) {
    std::vector<api::WithheldCard> orders = wanted_orders(context, *report);
    const auto is_new = [&](const api::WithheldCard& order) { return !fleet::order_to_withhold(*report, order.id); };
    const auto lowers_count = [&](const api::WithheldCard& order) {
      return is_new(order) && has_healthy_device(*report, order.id);
    };
    if (!node || !fleet::why_cannot_withhold(context.fleet, node_name).empty()) std::erase_if(orders, is_new);
    if (std::ranges::any_of(orders, lowers_count)) {
      must_be_closed = true;
      if (closed_at) plan.revisit = admission_deadline(context, node_name, *closed_at);
      if (!closed_at || plan.revisit) std::erase_if(orders, lowers_count);
    } else if (closed_at) {
      plan.revisit = agent_deadline(*node, *report, *closed_at, context.now);
      must_be_closed = plan.revisit || orders != report->spec.withhold;
    }
    if (orders != report->spec.withhold) plan.writes.push_back(set_orders(*report, std::move(orders)));
  }
  if (node && must_be_closed != closed_at.has_value())
    plan.writes.push_back(must_be_closed ? close_node(*node, context.now) : open_node(*node));
  return plan;
}

std::optional<ConditionValue> why_not_withheld(const Context& context, const api::DeviceTaint& taint,
                                               const fleet::Pool& pool, std::span<const fleet::Device> devices) {
  const api::Node* node = find_in(context.fleet.nodes(), pool.node);
  // No pod can go to a node that is gone.
  if (!node || devices.empty()) return std::nullopt;
  if (const std::string why = fleet::why_cannot_withhold(context.fleet, pool.node); !why.empty()) {
    return ConditionValue{false, "NoAgent",
                          fmt::format("node {0} offers the card through a device plugin, and {1}; to take out the "
                                      "whole node, run: dray cordon node/{0}",
                                      pool.node, why)};
  }
  const api::PluginReport& report = *context.fleet.plugin_report_of(pool.node);
  const std::optional<Time> closed_at = closed_since(*node);
  if (const std::string other = fleet::unnamed_resource_beside(context.fleet, devices.front()); !other.empty()) {
    return ConditionValue{
        false, "NotWithheld",
        fmt::format("node {} may offer the card as {}, whose cards its agent does not tell apart", pool.node, other)};
  }
  // Once the taint is in force, a count that lags is due to another card.
  const bool is_counted_out = taint.status.is(api::conditions::enforced) || shows_withheld_cards(*node, report);
  std::optional<ConditionValue> pending;
  for (const fleet::Device& device : devices) {
    const api::WithheldCard* order = fleet::order_to_withhold(report, device.card());
    const bool is_withheld = fleet::is_card_withheld(report, device.card());
    if (order && (!is_withheld || !is_counted_out) && context.now >= order->since + longest_wait_for_agent) {
      return ConditionValue{
          false, "NotWithheld",
          fmt::format("the agent on node {} was asked at {} to withhold {}, and {}", pool.node,
                      format_time(order->since), device.card(),
                      is_withheld ? "kubelet has not lowered the node's allocatable count" : "has not; read its log")};
    }
    if (!order || !is_withheld || !is_counted_out || (closed_at && order->since >= *closed_at))
      pending = ConditionValue{false, api::conditions::pending, "being put in force"};
  }
  return pending;
}

bool is_orphan(const fleet::Fleet& fleet, const api::WithheldCard& order) {
  return std::ranges::none_of(order.taints, [&](const std::string& taint) {
    return overlay_source_exists(fleet, {api::Kind::DeviceTaint, {.name = taint}});
  });
}

std::vector<api::Write> plan_withholding_leftovers(const fleet::Fleet& fleet) {
  std::vector<api::Write> writes;
  for (const auto& [node, report] : fleet.plugin_reports()) {
    std::vector<api::WithheldCard> orders = report->spec.withhold;
    std::erase_if(orders, [&](const api::WithheldCard& order) { return is_orphan(fleet, order); });
    if (orders != report->spec.withhold) writes.push_back(set_orders(*report, std::move(orders)));
  }
  for (const auto& [name, node] : fleet.nodes()) {
    const auto is_being_put_in_force = [&](const auto& entry) {
      const api::DeviceTaint& taint = entry.second;
      const auto devices = fleet::devices_in(fleet::select(taint, fleet));
      return !taint.status.is(api::conditions::enforced) && find_by(devices, node.meta.name, &fleet::Device::node);
    };
    if (closed_since(node) && std::ranges::none_of(fleet.taints(), is_being_put_in_force))
      writes.push_back(open_node(node));
  }
  return writes;
}

bool is_left_closed(const api::Node& node, Time now) {
  const std::optional<Time> closed_at = closed_since(node);
  return closed_at && now > *closed_at + 2 * (longest_wait_for_admission + longest_wait_for_agent);
}

std::vector<std::string> nodes_yet_to_hand_back(const fleet::Fleet& fleet) {
  std::vector<std::string> nodes;
  for (const auto& [node, report] : fleet.plugin_reports()) {
    const auto is_overdue = [&](const api::PluginDevice& device) {
      return device.withheld && !fleet::order_to_withhold(*report, device.card);
    };
    if (std::ranges::any_of(report->status.devices, is_overdue)) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace dray::plan
