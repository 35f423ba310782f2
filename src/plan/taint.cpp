#include "plan/taint.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/overlay.h"
#include "plan/rules.h"
#include "plan/trust.h"
#include "plan/verdict.h"

namespace dray::plan {
namespace {

namespace conditions = api::conditions;

// Keep a status far below the size limit of an object.
constexpr std::size_t most_devices_listed = 2048;
constexpr std::size_t most_pods_listed = 100;

struct Enforcement {
  /// The pools on which the taint is not in force.
  std::set<api::PoolKey> unenforced;
  /// Whether that is about to change for some of them.
  bool pending = false;
  std::optional<Verdict> failure;
  /// Whether an overlay has to leave devices out, rather than taint them.
  bool hides = false;
};

/// What keeps a taint from being put in force on a pool, other than the time that a write takes.
std::optional<Verdict> obstacle(const Situation& situation, const api::DeviceTaint& taint, const fleet::Pool& pool) {
  if (!situation.features.rules && pool.node.empty()) {
    return Verdict{false, "PoolNotOverlayable",
                   fmt::format("pool {} has no spec.nodeName, so it cannot be overlaid, and this cluster has no "
                               "DeviceTaintRules; enable the DRADeviceTaints feature and its API",
                               pool.key.text())};
  }
  const std::string* setback = situation.features.rules ? find_in(situation.setbacks.rules, taint.meta.name)
                                                        : find_in(situation.setbacks.overlays, pool.key);
  if (setback) return Verdict{false, "WriteFailed", *setback};
  return std::nullopt;
}

Enforcement enforcement_of(const Situation& situation, const api::DeviceTaint& taint, const Cover& cover) {
  const fleet::Fleet& fleet = situation.fleet;
  Enforcement enforcement;
  for (const auto& [key, devices] : cover.selection) {
    const fleet::Pool& pool = fleet.pools().at(key);
    if (situation.features.rules && rules_cover(fleet, taint, devices)) continue;
    if (overlay_covers(pool, taint, devices, situation.features)) {
      const auto overlay = pool.overlay_in_force();
      enforcement.hides = enforcement.hides || std::ranges::any_of(devices, [&](const fleet::Device& device) {
                            return device.published && !fleet::find_published(overlay, device.key.name);
                          });
      continue;
    }
    // With neither slices nor a node there is nothing to overlay, and nothing to allocate.
    if (!situation.features.rules && pool.current.empty() && !fleet.nodes().contains(pool.node)) continue;
    enforcement.unenforced.insert(key);
    auto failure = obstacle(situation, taint, pool);
    enforcement.pending = enforcement.pending || !failure;
    if (!enforcement.failure) enforcement.failure = std::move(failure);
  }
  return enforcement;
}

std::optional<Verdict> why_not_acted_on(const api::DeviceTaint& taint, const Cover& cover, std::size_t matched) {
  switch (cover.standing) {
    case Standing::Invalid:
      return Verdict{false, "Invalid", cover.objection};
    case Standing::Expired:
      return Verdict{false, "Expired", "expired at " + format_time(taint.spec.expires_at.value_or(Time{}))};
    case Standing::OverLimit:
      return Verdict{false, conditions::over_limit,
                     cover.objection + "; to go ahead, set overrideLimit (--override-limit)"};
    case Standing::Preview:
      return Verdict{false, "Preview",
                     fmt::format("effect None changes nothing; it selects {}", counted(matched, "device"))};
    case Standing::Active:
      break;
  }
  if (matched == 0)
    return Verdict{false, "NoDevices", "no device matches the selector; it applies as soon as one does"};
  return std::nullopt;
}

Verdict enforced_verdict(const Enforcement& enforcement, Features features, std::size_t matched) {
  if (enforcement.failure) return *enforcement.failure;
  if (enforcement.pending) return {false, conditions::pending, "being put in force"};
  const std::string devices = counted(matched, "device");
  if (features.rules) return {true, "Rule", fmt::format("in force on {} through DeviceTaintRules", devices)};
  return {true, features.distrusted ? "SchedulerIgnoresTaints" : "Overlay",
          fmt::format("in force on {} through an overlay{}{}", devices,
                      enforcement.hides ? " that hides them, so tolerations have no effect on placement" : "",
                      features.distrusted ? "; the scheduler ignores device taints, so check its feature gates" : "")};
}

Verdict drained_verdict(const api::DeviceTaint& taint, const Verdict& enforced, const Drain& drain, std::size_t left) {
  if (taint.spec.taint.effect != api::Effect::NoExecute) return {false, "NotRequested", "only effect NoExecute evicts"};
  if (left > 0) return {false, "PodsLeft", fmt::format("{} left", counted(left, "pod"))};
  if (!enforced.holds) return {false, "NotEnforced", "the taint is not in force"};
  if (drain.occupants.empty()) return {true, "Released", "no claim holds the devices"};
  return {true, "ExemptPodsRemain", fmt::format("all have left but {}", counted(drain.occupants.size(), "exempt pod"))};
}

Verdict blocked_verdict(const Verdict& enforced, const Drain& drain) {
  if (enforced.reason == conditions::over_limit) return {true, enforced.reason, enforced.message};
  if (drain.occupants.empty() || !api::is_obstacle(drain.occupants.front().hold)) return {false, "NotBlocked", ""};
  const api::Occupant& first = drain.occupants.front();
  return {true, api::name_of(first.hold), fmt::format("cannot evict {}: {}", first.text(), first.message)};
}

/// Whether two statuses agree on all that a restarted controller would rely on.
bool same_intent(const api::DeviceTaintStatus& a, const api::DeviceTaintStatus& b) {
  return a.observed_generation == b.observed_generation && a.devices == b.devices && a.admitted == b.admitted &&
         a.evicting_since == b.evicting_since && a.scheduler_ignores_taints == b.scheduler_ignores_taints;
}

/// Also notes in `status` when evictions began.
Drain drain_for(const Situation& situation, const api::DeviceTaint& taint, const Enforcement& enforcement,
                api::DeviceTaintStatus& status) {
  const fleet::Selection& selection = situation.coverage.covers().at(taint.meta.name).selection;
  const bool in_force_somewhere = !enforcement.pending && enforcement.unenforced.size() < selection.size();
  status.evicting_since = taint.status.evicting_since;
  if (!status.evicting_since && in_force_somewhere) status.evicting_since = whole_seconds(situation.now);

  DrainRequest request{taint.spec, selection, status.evicting_since.value_or(situation.now), enforcement.unenforced};
  if (!taint.spec.selector.ids.empty() && taint.status.admitted == status.admitted) request.earlier = taint.status.pods;
  Drain drain = plan_drain(situation.fleet, request, situation.setbacks, situation.now);
  if (enforcement.pending || !same_intent(status, taint.status)) drain.evictions.clear();
  return drain;
}

Verdict selector_verdict_of(const Cover& cover) {
  std::size_t failures = 0;
  for (const auto& [pool, errors] : cover.errors) failures += errors.size();
  return selector_verdict(failures, failures == 0 ? "" : cover.errors.begin()->second.front());
}

}  // namespace

TaintPlan plan_taint(const Situation& situation, const api::DeviceTaint& taint) {
  const Cover& cover = situation.coverage.covers().at(taint.meta.name);
  const Time now = situation.now;
  TaintPlan plan;
  api::DeviceTaintStatus& status = plan.status;
  status.observed_generation = taint.meta.generation;
  for (const fleet::Device& device : fleet::devices_in(cover.selection)) {
    if (++status.matched <= most_devices_listed) status.devices.push_back(device);
  }
  if (cover.standing == Standing::Active) status.admitted = admission_of({&taint, &cover.selection});

  const auto inaction = why_not_acted_on(taint, cover, status.matched);
  const Enforcement enforcement = inaction ? Enforcement{} : enforcement_of(situation, taint, cover);
  const Verdict enforced = inaction ? *inaction : enforced_verdict(enforcement, situation.features, status.matched);

  const Trust trust = enforced.holds ? weigh_trust(situation, taint, cover.selection) : Trust{};
  status.scheduler_ignores_taints =
      taint.status.scheduler_ignores_taints || situation.features.distrusted || trust.is_broken;

  if (!inaction && taint.spec.taint.effect == api::Effect::NoExecute) {
    plan.drain = drain_for(situation, taint, enforcement, status);
    std::erase_if(plan.drain.evictions,
                  [&](const Eviction& eviction) { return trust.suspects.contains(eviction.device); });
  }
  for (const api::Occupant& occupant : plan.drain.occupants) {
    if (occupant.hold != api::Hold::Exempt) ++status.pods_left;
    if (status.pods.size() < most_pods_listed) status.pods.push_back(occupant);
  }

  const auto add = [&](std::string_view type, const Verdict& verdict) {
    status.conditions.push_back(condition(type, verdict, taint.meta, taint.status, now));
  };
  add(conditions::enforced, enforced);
  add(conditions::drained, drained_verdict(taint, enforced, plan.drain, status.pods_left));
  add(conditions::blocked, blocked_verdict(enforced, plan.drain));
  if (taint.spec.selector.filter.needs_cel()) add(conditions::selector_error, selector_verdict_of(cover));
  plan.status_is_urgent = !same_intent(status, taint.status) || !same_verdicts(status, taint.status);
  plan.revisit = plan.drain.revisit;
  keep_earliest(plan.revisit, trust.revisit);
  if (!taint.spec.expired(now)) keep_earliest(plan.revisit, taint.spec.expires_at);
  return plan;
}

}  // namespace dray::plan
