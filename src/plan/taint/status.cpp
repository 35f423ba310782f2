#include "plan/taint/status.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/device_plugins.h"
#include "plan/conditions.h"
#include "plan/drain/arrivals.h"
#include "plan/drain/timed_drains.h"
#include "plan/taint/enforcement.h"
#include "plan/taint/held_cards.h"
#include "plan/taint/scheduler_check.h"

namespace dray::plan {
namespace {

namespace conditions = api::conditions;

/// Keeps a status far below the size limit of an object.
constexpr std::size_t most_pods_listed = 100;

std::string why_no_devices(const fleet::Fleet& fleet, const api::DeviceSelector& selector) {
  const api::Node* node = find_in(fleet.nodes(), selector.node);
  const std::string offer = node ? fleet::plugin_offer_of(fleet, *node) : "";
  if (offer.empty()) return "no device matches the selector; it applies as soon as one does";
  return fmt::format("node {} offers {} through a device plugin, which a DeviceTaint binds only where dray-agent runs",
                     selector.node, offer);
}

ConditionValue over_limit_condition(const TaintCoverage& coverage) {
  const std::string part = coverage.held_back.empty()
                               ? ""
                               : fmt::format("it keeps the {} that it holds, but not {} more, since ",
                                             counted(fleet::devices_in(coverage.selection).size(), "device"),
                                             fleet::devices_in(coverage.held_back).size());
  return {false, conditions::over_limit,
          part + coverage.reason + "; to go ahead, set overrideLimit (--override-limit)"};
}

std::optional<ConditionValue> why_inactive(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                           const TaintCoverage& coverage, std::size_t matched) {
  switch (coverage.state) {
    case TaintState::Invalid:
      return ConditionValue{false, "Invalid", coverage.reason};
    case TaintState::Planned:
      return ConditionValue{false, conditions::planned,
                            fmt::format("it starts at {}, and selects {} now",
                                        format_time(taint.spec.start_at.value_or(Time{})), counted(matched, "device"))};
    case TaintState::Expired:
      return ConditionValue{false, "Expired", "expired at " + format_time(taint.spec.expires_at.value_or(Time{}))};
    case TaintState::OverLimit:
      return over_limit_condition(coverage);
    case TaintState::Preview:
      return ConditionValue{false, "Preview",
                            fmt::format("effect None changes nothing; it selects {}", counted(matched, "device"))};
    case TaintState::Active:
      break;
  }
  if (matched == 0) return ConditionValue{false, "NoDevices", why_no_devices(fleet, taint.spec.selector)};
  return std::nullopt;
}

ConditionValue drained_condition(const api::DeviceTaint& taint, const TaintCoverage& coverage,
                                 const ConditionValue& enforced, const Drain& drain, bool has_settled) {
  if (taint.spec.taint.effect != api::Effect::NoExecute) return {false, "NotRequested", "only effect NoExecute evicts"};
  if (!drain.holders.empty()) return {false, "PodsLeft", fmt::format("{} left", counted(drain.holders.size(), "pod"))};
  if (!enforced.holds) return {false, "NotEnforced", "the taint is not in force"};
  if (!coverage.errors.empty())
    return {false, conditions::selector_error,
            "the selector fails on some devices, so dray cannot tell whether to drain them"};
  if (!has_settled) return {false, conditions::settling, "waiting a few seconds for the scheduler to see the taint"};
  if (drain.bystanders.empty()) return {true, "Released", "nothing holds the devices"};
  return {true, "ExemptPodsRemain",
          fmt::format("all have left but {}", counted(drain.bystanders.size(), "exempt pod"))};
}

ConditionValue blocked_condition(const ConditionValue& enforced, const Drain& drain) {
  if (enforced.reason == conditions::over_limit) return {true, enforced.reason, enforced.message};
  if (drain.holders.empty() || !api::is_obstacle(drain.holders.front().hold)) return {false, "NotBlocked", ""};
  const api::HolderStatus& first = drain.holders.front();
  return {true, api::name_of(first.hold), fmt::format("cannot evict {}: {}", first.text(), first.message)};
}

/// A drain is ready once its cards are released, and any other taint once it is in force or has no effect.
ConditionValue ready_condition(const api::DeviceTaint& taint, const TaintCoverage& coverage,
                               const ConditionValue& enforced, const ConditionValue& drained) {
  if (coverage.state == TaintState::Preview) return {true, enforced.reason, enforced.message};
  return enforced.holds && taint.spec.taint.effect == api::Effect::NoExecute ? drained : enforced;
}

/// Whether two statuses agree on all that a restarted controller would rely on.
bool same_intent(const api::DeviceTaintStatus& a, const api::DeviceTaintStatus& b) {
  const auto intent = [](const api::DeviceTaintStatus& status) {
    return std::tie(status.observed_generation, status.devices, status.admitted, status.in_force_since,
                    status.evicting_since, status.late_cards, status.expires_at, status.scheduler_ignores_taints);
  };
  return intent(a) == intent(b);
}

api::Admission admission_of(const api::DeviceTaint& taint, const TaintCoverage& coverage) {
  std::set<std::string_view> nodes;
  for (const auto& [pool, devices] : coverage.selection) {
    for (const fleet::Device& device : devices) nodes.insert(device.node);
  }
  return {digest(taint.spec.selector.text()), nodes.size(), fleet::covers_whole_cards(taint)};
}

/// The cards that the taint holds now, and that its stored status does not.
fleet::Selection newly_held_cards(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                  fleet::Selection selection) {
  return HeldCards(fleet, taint, selection).split_off_unheld(selection);
}

/// Since when the taint has been in force on all its cards. A new card resets the time.
Time in_force_since(const api::DeviceTaintStatus& stored, const fleet::Selection& new_cards, Time now) {
  std::optional<Time> since = stored.in_force_since;
  // Release 0.1 kept this time only in the condition.
  if (!since && stored.is(conditions::enforced)) since = stored.condition(conditions::enforced)->since;
  return since && new_cards.empty() ? *since : whole_seconds(now);
}

/// Whether the drain in the stored status has ended and a new one has been asked for, without a controller seeing the
/// gap between them.
bool is_renewed(const api::DeviceTaint& taint, Time now) {
  const auto requested = parse_time(taint.meta.annotation(api::keys::requested_at));
  const bool was_requested_since =
      requested && *requested > taint.status.evicting_since && !taint.status.describes_current_spec(taint.meta);
  return was_requested_since || (taint.status.expires_at && *taint.status.expires_at <= now);
}

/// Notes in `status` when evictions began, and when on each card that came later.
void record_eviction_times(const Context& context, const api::DeviceTaint& taint, const fleet::Selection& new_cards,
                           bool is_in_force_somewhere, api::DeviceTaintStatus& status) {
  const Time now = whole_seconds(context.now);
  if (taint.spec.expires_at) status.expires_at = std::chrono::ceil<std::chrono::seconds>(*taint.spec.expires_at);
  if (!taint.status.evicting_since || is_renewed(taint, context.now)) {
    if (is_in_force_somewhere) status.evicting_since = now;
    return;
  }
  status.evicting_since = taint.status.evicting_since;
  if (new_cards.empty() && taint.status.late_cards.empty()) return;
  api::Named<Time> times;
  for (const api::LateCard& late : taint.status.late_cards) times.emplace(late.card, late.evicting_since);
  for (const fleet::Device& device : fleet::devices_in(new_cards))
    times[late_card_name(context.fleet, device.key)] = now;
  for (const fleet::Device& device : fleet::devices_in(context.coverage.taints().at(taint.meta.name).selection)) {
    const auto late = times.extract(late_card_name(context.fleet, device.key));
    if (late) status.late_cards.push_back({late.key(), late.mapped()});
  }
  // The late cards are too many to list. Restarting the time for all cards evicts no pod early.
  if (status.late_cards.size() <= most_devices_listed) return;
  status.late_cards.clear();
  status.evicting_since = now;
}

Drain drain_for(const Context& context, const api::DeviceTaint& taint, const Enforcement& enforcement,
                const api::DeviceTaintStatus& status, const TaintFailures& failures) {
  CardScope scope{.spec = taint.spec,
                  .selection = context.coverage.taints().at(taint.meta.name).selection,
                  // Until the taint is in force any pod may come, and there is no point in listing them.
                  .closed_at = status.in_force_since.value_or(Time{}),
                  .evicting_since = status.evicting_since.value_or(context.now),
                  .late_cards = status.late_cards,
                  .unenforced = enforcement.unenforced,
                  .fence_errors = failures.fences};
  const auto& before = taint.status.admitted;
  if (!taint.spec.selector.ids.empty() && before && before->selector_digest == digest(taint.spec.selector.text()))
    scope.earlier_holders = taint.status.pods;
  Drain drain = plan_drain(context.fleet, scope, failures.evictions, context.now);
  if (!status.evicting_since) {
    for (Holder& holder : drain.holders) holder.may_run_until.reset();  // The time has not begun to count.
  }
  if (enforcement.pending || !same_intent(status, taint.status)) drain.evictions.clear();
  return drain;
}

void list_holders(const Drain& drain, api::DeviceTaintStatus& status) {
  status.pods_left = drain.holders.size();
  for (const std::vector<Holder>* group : {&drain.holders, &drain.bystanders}) {
    for (const api::HolderStatus& holder : *group) {
      if (status.pods.size() < most_pods_listed) status.pods.push_back(holder);
    }
  }
}

/// Lists the pods that a planned drain would hit if they were still there at its start.
void list_planned_holders(const Drain& expected, api::DeviceTaintStatus& status) {
  for (const Holder& holder : expected.holders) {
    if (status.pods.size() == most_pods_listed) break;
    api::HolderStatus& listed = status.pods.emplace_back(holder);
    listed.hold = api::HoldReason::Planned;
    listed.message = "at the start: " + (holder.is_plain_eviction() ? "it is evicted" : holder.message);
  }
}

ConditionValue selector_error_condition(const TaintCoverage& coverage) {
  std::size_t failures = 0;
  for (const auto& [pool, errors] : coverage.errors) failures += errors.size();
  return selector_error_value(failures, failures == 0 ? "" : coverage.errors.begin()->second.front());
}

}  // namespace

TaintPlan plan_taint(const Context& context, const api::DeviceTaint& taint, const TaintFailures& failures) {
  const TaintCoverage& coverage = context.coverage.taints().at(taint.meta.name);
  const Time now = context.now;
  TaintPlan plan;
  api::DeviceTaintStatus& status = plan.status;
  status.observed_generation = taint.meta.generation;
  status.devices = devices_to_list(coverage.selection);
  for (const fleet::Selection* part : {&coverage.selection, &coverage.held_back}) {
    for (const auto& [pool, devices] : *part) status.matched += devices.size();
  }
  if (coverage.state == TaintState::Active) status.admitted = admission_of(taint, coverage);

  const auto inactive = why_inactive(context.fleet, taint, coverage, status.matched);
  const Enforcement enforcement = inactive ? Enforcement{} : enforcement_of(context, taint, coverage, failures);
  ConditionValue enforced = inactive ? *inactive : enforced_condition(enforcement, context.features, status.matched);
  const fleet::Selection new_cards =
      inactive ? fleet::Selection{} : newly_held_cards(context.fleet, taint, coverage.selection);
  SchedulerCheck scheduler;
  if (enforced.holds) {
    const Time since = status.in_force_since.emplace(in_force_since(taint.status, new_cards, now));
    scheduler = check_scheduler(context, taint, coverage.selection, since);
    if (!coverage.held_back.empty()) enforced = over_limit_condition(coverage);
  }
  status.scheduler_ignores_taints =
      taint.status.scheduler_ignores_taints || context.features.scheduler_ignores_taints || scheduler.ignores_taints;

  if (!inactive && taint.spec.taint.effect == api::Effect::NoExecute) {
    record_eviction_times(context, taint, new_cards,
                          !enforcement.pending && enforcement.unenforced.size() < coverage.selection.size(), status);
    plan.drain = drain_for(context, taint, enforcement, status, failures);
    std::erase_if(plan.drain.evictions,
                  [&](const api::Eviction& eviction) { return scheduler.suspect_devices.contains(eviction.device); });
  }
  list_holders(plan.drain, status);
  if (coverage.state == TaintState::Planned && taint.spec.taint.effect == api::Effect::NoExecute)
    list_planned_holders(expected_drain(context.fleet, taint, coverage.selection, now), status);
  status.ignores_tolerations = enforcement.hides || enforcement.has_device_plugin;

  const Time settled = status.in_force_since.value_or(Time{}) + binding_lag;
  const auto add = [&](std::string_view type, const ConditionValue& value) {
    status.conditions.push_back(condition(type, value, taint.meta, taint.status, now));
  };
  add(conditions::enforced, enforced);
  const ConditionValue drained = drained_condition(taint, coverage, enforced, plan.drain, now >= settled);
  add(conditions::drained, drained);
  add(conditions::blocked, blocked_condition(enforced, plan.drain));
  if (taint.spec.selector.filter.needs_cel()) add(conditions::selector_error, selector_error_condition(coverage));
  add(conditions::ready, ready_condition(taint, coverage, enforced, drained));
  plan.status_is_urgent = !same_intent(status, taint.status) || !same_conditions(status, taint.status);
  plan.revisit = plan.drain.revisit;
  keep_earliest(plan.revisit, scheduler.revisit);
  if (drained.reason == conditions::settling) keep_earliest(plan.revisit, settled);
  // Nothing changes when an agent fails to answer.
  if (enforcement.has_device_plugin && enforcement.pending) keep_earliest(plan.revisit, now + std::chrono::seconds(5));
  keep_earliest(plan.revisit, taint.spec.next_change(now));
  return plan;
}

}  // namespace dray::plan
