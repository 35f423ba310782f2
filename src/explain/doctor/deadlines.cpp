// Checks on the cordons and drains that start later or have a deadline.

#include <algorithm>

#include "api/node_order.h"
#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "plan/drain/timed_drains.h"

namespace dray::explain {
namespace {

constexpr Code planned{"Planned", Severity::Note};
constexpr Code drain_waits{"DrainWaits", Severity::Note};
constexpr Code drain_will_block{"DrainWillBlock", Severity::Warning};
constexpr Code node_drain_blocked{"DrainBlocked", Severity::Warning};
constexpr Code plan_overdue{"PlanOverdue", Severity::Fault};
constexpr Code order_unreadable{"Unreadable", Severity::Fault};

/// A controller that works starts a plan well within this time.
constexpr Duration longest_start_delay = std::chrono::minutes(1);

std::string node_of(const api::ObjectId& source) { return source.kind == api::Kind::Node ? source.ref.name.str() : ""; }

/// The command that repeats a node's order. It names the pods again, since a repeat does not inherit its scope.
std::string repeat_command(const std::string& node, const api::NodeOrder& order, std::optional<Time> start) {
  std::string command = fmt::format("dray {} {}", order.noun(), shell_word("node/" + node));
  const auto add = [&](std::string_view flag, std::string_view value) {
    if (!value.empty()) command += fmt::format(" {} {}", flag, shell_word(value));
  };
  if (start) add("--start-at", format_time(*start));
  if (!order.drain) return command;
  const api::NodeDrainRules& rules = order.drain->rules;
  add("--driver", join(rules.drivers, ","));
  for (const std::string& resource : rules.resources) add("--device-resource", resource);
  for (const std::string& runtime_class : rules.runtime_classes) add("--runtime-class", runtime_class);
  add("--pod-selector", api::text_of(order.drain->pod_selector));
  return command;
}

/// The command that gives a drain the consent that it lacks. It is empty if the drain has no time left to name.
std::string consent_command(const CheckContext& context, const plan::TimedDrain& timed) {
  const api::Consent lacking = plan::consent_lacking(timed.drain.holders);
  if (timed.source.kind == api::Kind::DeviceTaint) return command_to_consent(timed.source, lacking);
  const api::Node& node = context.fleet.nodes().at(timed.source.ref.name);
  const auto order = timed.planned_for ? api::planned_order_of(node) : api::current_order_of(node);
  if (!order || (timed.planned_for && *timed.planned_for <= context.now)) return "";
  return fmt::format("{} {}", repeat_command(node.meta.name, *order, timed.planned_for), plan::flags_for(lacking));
}

void report_deadlines(CheckContext& context, const plan::TimedDrain& timed) {
  std::vector<std::string> pods;
  for (const plan::Holder& holder : timed.drain.holders) {
    if (holder.deadline)
      pods.push_back(fmt::format("{} has until {}", holder.text(), format_time_from(*holder.deadline, context.now)));
  }
  if (pods.empty()) return;
  context.report({drain_waits, timed.source.text(), node_of(timed.source), join_some(std::move(pods), ", ", 3),
                  "wait, or run the drain again with a shorter time"});
}

/// A DeviceTaint's drain that is blocked already is reported with that DeviceTaint.
void report_obstacles(CheckContext& context, const plan::TimedDrain& timed) {
  const std::vector<plan::Holder>& holders = timed.drain.holders;
  const plan::Holder* lacking =
      find_by(holders, false, [](const auto& each) { return each.lacking == api::Consent{}; });
  const Remedy by_consent{"let the pods finish. Only if what they would lose may be lost, consent",
                          lacking ? consent_command(context, timed) : ""};
  const bool is_blocked = !timed.planned_for && !holders.empty() && api::is_obstacle(holders.front().hold);
  if (is_blocked && timed.source.kind == api::Kind::Node) {
    context.report(node_drain_blocked, timed.source.text(), node_of(timed.source), holders.front().line(),
                   lacking == &holders.front() ? by_consent : Remedy{"remove that obstacle, and the drain goes on"});
  } else if (lacking && !is_blocked) {
    context.report(drain_will_block, timed.source.text(), node_of(timed.source), lacking->line() + lacking->remark(),
                   by_consent);
  }
}

/// A budget that only makes pods leave one by one is no obstacle. One that allows no disruption at all today may well
/// do the same then.
void report_spent_budgets(CheckContext& context, const plan::TimedDrain& timed) {
  for (const plan::Holder& holder : timed.drain.holders) {
    const api::Pod* pod = find_in(context.fleet.pods(), api::ObjectRef{holder.ns, holder.pod});
    if (!pod || holder.hold != api::HoldReason::Budget || holder.deadline) continue;
    if (std::ranges::none_of(context.fleet.budgets_of(*pod),
                             [](const api::Budget* each) { return each->disruptions_allowed == 0; }))
      continue;
    return context.report({drain_will_block, timed.source.text(), node_of(timed.source), holder.line(),
                           "make room in that disruption budget before the start"});
  }
}

void report_plan(CheckContext& context, const api::ObjectId& source, std::string_view what, Time start) {
  const std::string see = source.kind == api::Kind::Node ? "dray who " + shell_word("node/" + source.ref.name)
                                                         : kubectl("describe", source);
  context.report({planned, source.text(), node_of(source),
                  fmt::format("{} is planned for {}", what, format_time_from(start, context.now)),
                  fmt::format("nothing, unless it should be called off (see: {})", see)});
}

void check_planned_order(CheckContext& context, const api::Node& node, const api::NodeOrder& order) {
  const api::ObjectId id{api::Kind::Node, node.meta.ref()};
  const std::string what = fmt::format("a {} by {}", order.noun(), order.requested_by);
  if (order.held_back.empty() && context.now < order.start_at + longest_start_delay)
    return report_plan(context, id, what, order.start_at);
  const std::string evidence = fmt::format("{} was due at {}", what, format_time_from(order.start_at, context.now));
  if (order.held_back.empty()) {
    context.report({plan_overdue, id.text(), node.meta.name, evidence, "start a controller, which then starts it"});
    return;
  }
  context.report(plan_overdue, id.text(), node.meta.name, fmt::format("{}, but {}", evidence, order.held_back),
                 {"it starts once other cards are back. Only if all are meant to be out at once, override the limit",
                  repeat_command(node.meta.name, order, std::nullopt) + " --start-at 1s --override-limit"});
}

void check_orders_of(CheckContext& context, const api::Node& node) {
  if (const auto order = api::planned_order_of(node)) return check_planned_order(context, node, *order);
  if (!node.meta.annotations.contains(api::keys::planned_order)) return;
  context.report(order_unreadable, "Node/" + node.meta.name, node.meta.name,
                 fmt::format("its annotation {} cannot be read, so that plan will not start", api::keys::planned_order),
                 {"call it off, and plan it again",
                  fmt::format("dray uncordon {} --planned", shell_word("node/" + node.meta.name))});
}

}  // namespace

void check_deadlines(CheckContext& context) {
  for (const auto& [name, node] : context.fleet.nodes()) check_orders_of(context, node);
  for (const auto& [name, taint] : context.fleet.taints()) {
    if (taint.spec.is_planned(context.now)) {
      report_plan(context, {api::Kind::DeviceTaint, taint.meta.ref()}, taint.spec.taint.text(),
                  taint.spec.start_at.value_or(Time{}));
    }
  }
  for (const plan::TimedDrain& timed : plan::timed_drains(context.fleet, context.now)) {
    (timed.planned_for ? report_spent_budgets : report_deadlines)(context, timed);
    report_obstacles(context, timed);
  }
}

}  // namespace dray::explain
