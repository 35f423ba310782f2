#include "controller/reconciler.h"

#include <algorithm>

#include "base/lookup.h"
#include "controller/instruments.h"
#include "plan/events.h"
#include "plan/fence.h"
#include "plan/overlay.h"
#include "plan/patch.h"
#include "plan/rules.h"
#include "plan/verdict.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

using namespace std::chrono_literals;
using Type = Subject::Type;

constexpr Duration between_progress_reports = 1s;
constexpr Duration between_refused_patches = 30s;
/// Sets or clears an entry, and returns whether that changed it.
template <class Map>
bool assign(Map& map, const typename Map::key_type& key, const std::optional<std::string>& value) {
  if (!value) return map.erase(key) > 0;
  return std::exchange(map[key], *value) != *value;
}

}  // namespace

Reconciler::Reconciler(Outlet outlet, const Settings& settings, std::function<void()> on_rejection)
    : outlet_(outlet),
      on_rejection_(std::move(on_rejection)),
      fleet_(settings.ids),
      coverage_(settings.limit, settings.max_overlays),
      evictor_(outlet, setbacks_, stale_),
      upgrader_(outlet),
      watchdog_(outlet, settings.watchdog) {
  if (settings.deletes_rejected_pods) sweeper_.emplace(outlet);
}

void Reconciler::apply(std::vector<api::Update> updates, Time now) {
  for (api::Update& update : updates) {
    lanes_.observe(update);
    upgrader_.observe(update);
    watchdog_.observe(update);
    note_allocation_time(update, now);
  }
  const fleet::Changes changes = fleet_.apply(std::move(updates));
  coverage_.refresh(fleet_, changes, now, stale_);
  upgrader_.notice(fleet_, changes);
  watchdog_.notice(fleet_, changes);
  if (sweeper_) sweeper_->notice(fleet_, changes);
  // A patch that has been edited or removed may be the one that the server refused.
  const auto is_edited = [&](const std::string& name) {
    const api::Patch* patch = find_in(fleet_.patches(), name);
    return !patch || !patch->status.is_about(patch->meta);
  };
  if (std::ranges::none_of(changes.patches, is_edited)) return;
  for (const auto& [pool, refusal] : std::exchange(setbacks_.patches, {})) stale_.pools.insert(pool);
}

void Reconciler::note_allocation_time(api::Update& update, Time now) const {
  auto* claim = std::get_if<api::Claim>(std::get_if<api::Object>(&update));
  if (!claim || claim->allocations.empty() || claim->allocated_at) return;
  const api::Claim* before = find_in(fleet_.claims(), claim->meta.ref());
  if (before) claim->allocated_at = before->allocations.empty() ? now : before->allocated_at;
}

/// Once caught, the scheduler stays distrusted for as long as this process runs or a DeviceTaint records it.
plan::Features Reconciler::usable(plan::Features features) {
  const auto caught_it = [](const auto& entry) { return entry.second.status.scheduler_ignores_taints; };
  if (!distrusts_scheduler_ && features.need_scheduler_gates() && std::ranges::any_of(fleet_.taints(), caught_it)) {
    log::warn(
        "the scheduler has allocated a tainted device, so it lacks the API server's feature gates; hiding devices "
        "instead");
    distrusts_scheduler_ = true;
  }
  return distrusts_scheduler_ ? plan::Features{.server_minor = features.server_minor, .distrusted = true} : features;
}

std::optional<Time> Reconciler::act(plan::Features features, Time now) {
  features = usable(features);
  if (std::exchange(features_, features) != features) invalidate_everything();
  wake(now);
  const plan::Situation situation{fleet_, coverage_, features, setbacks_, now};
  for (const api::PoolKey& pool : std::exchange(stale_.pools, {})) act_on_pool(situation, pool);
  for (const std::string& taint : std::exchange(stale_.taints, {})) act_on_taint(situation, taint);
  for (const std::string& patch : std::exchange(stale_.patches, {})) act_on_patch(situation, patch);
  // Last, since the taints have only now said which nodes to fence.
  for (const std::string& node : std::exchange(stale_.nodes, {})) act_on_node(node);

  std::optional<Time> next = upgrader_.act(fleet_, now);
  if (watches_slices_) keep_earliest(next, watchdog_.act(fleet_, now));
  if (sweeper_) keep_earliest(next, sweeper_->act(fleet_, now));
  if (!stale_.taints.empty()) return now;
  keep_earliest(next, lanes_.next_reopening());
  for (const auto& [subject, time] : timers_) keep_earliest(next, time);
  return next;
}

void Reconciler::suspend() {
  evictor_.withdraw_all();
  upgrader_.suspend();
}

void Reconciler::measure() const { controller::measure(fleet_, coverage_, holds_, outlet_.metrics); }

void Reconciler::invalidate(const Subject& subject) {
  if (subject.type == Type::Overlay) {
    stale_.pools.insert(subject.pool);
  } else if (subject.type == Type::PatchStatus) {
    stale_.patches.insert(subject.name);
  } else {
    (subject.type == Type::Fence ? stale_.nodes : stale_.taints).insert(subject.name);
  }
}

void Reconciler::invalidate_everything() {
  for (const auto& [name, taint] : fleet_.taints()) stale_.taints.insert(name);
  for (const auto& [key, pool] : fleet_.pools()) stale_.pools.insert(key);
}

void Reconciler::wake(Time now) {
  for (const Subject& subject : lanes_.reopen(now)) invalidate(subject);
  fleet::Changes aged;  // A taint that has expired changes no object, but may change what the limit lets through.
  for (const auto& [subject, time] : timers_) {
    if (time > now) continue;
    invalidate(subject);
    const api::DeviceTaint* taint = find_in(fleet_.taints(), subject.name);
    if (taint && taint->spec.expired(now)) aged.taints.insert(subject.name);
  }
  std::erase_if(timers_, [&](const auto& entry) { return entry.second <= now; });
  if (!aged.taints.empty()) coverage_.refresh(fleet_, aged, now, stale_);
}

void Reconciler::revisit_at(const Subject& subject, std::optional<Time> time) {
  if (!time) return;
  Time& due = timers_.try_emplace(subject, *time).first->second;
  due = std::min(due, *time);
}

void Reconciler::act_on_pool(const plan::Situation& situation, const api::PoolKey& pool) {
  const Subject subject{.type = Type::Overlay, .pool = pool};
  std::vector<plan::Write> writes = plan::plan_overlay(situation, pool);
  if (const plan::Refusal* refusal = find_in(setbacks_.patches, pool)) {
    if (refusal->retry_at > situation.now) {
      revisit_at(subject, refusal->retry_at);
    } else if (writes.empty()) {
      setbacks_.patches.erase(pool);
    }
  }
  if (const auto until = churn_.postponed_until(pool, writes, situation.now)) {
    set_setback(subject, fmt::format("something keeps deleting the overlay of pool {}; backing off", pool.text()));
    return revisit_at(subject, until);
  }
  submit(subject, writes, [this, pool, writes] { churn_.record(pool, writes, kube::now()); });
}

void Reconciler::act_on_taint(const plan::Situation& situation, const std::string& name) {
  submit({.type = Type::Rules, .name = name}, plan::plan_rules(situation, name));
  const api::DeviceTaint* taint = find_in(fleet_.taints(), name);
  const plan::TaintPlan plan = taint ? plan::plan_taint(situation, *taint) : plan::TaintPlan{};

  std::vector<Evictor::Order> orders;
  orders.reserve(plan.drain.evictions.size());
  for (const plan::Eviction& eviction : plan.drain.evictions) {
    orders.push_back({eviction, plan::event_for(fleet_, *taint, eviction, situation.now)});
  }
  evictor_.want(name, orders);
  want_fences(name, plan.drain.fences);
  holds_.erase(name);
  for (const api::Occupant& occupant : plan.drain.occupants) ++holds_[name][occupant.hold];

  const Subject status{.type = Type::Status, .name = name};
  timers_.erase(status);
  revisit_at(status, plan.revisit);
  if (!taint) {
    last_report_.erase(status);
    lanes_.settle(status);
  } else if (plan.status != taint->status) {
    report(status, {taint->meta, plan.status}, plan.status_is_urgent,
           plan::events_for(fleet_, *taint, plan.status, situation.now), situation.now);
  }
}

void Reconciler::act_on_patch(const plan::Situation& situation, const std::string& name) {
  const Subject subject{.type = Type::PatchStatus, .name = name};
  const api::Patch* patch = find_in(fleet_.patches(), name);
  if (!patch) {
    last_report_.erase(subject);
    return lanes_.settle(subject);
  }
  const api::PatchStatus status = plan::plan_patch(situation, *patch);
  if (status == patch->status) return;
  report(subject, {patch->meta, status}, !plan::same_verdicts(status, patch->status),
         plan::events_for(*patch, status, situation.now), situation.now);
}

void Reconciler::report(const Subject& subject, plan::SetStatus write, bool urgent, std::vector<api::Event> events,
                        Time now) {
  if (!lanes_.is_open(subject)) return;
  Time& last = last_report_[subject];
  if (!urgent && now < last + between_progress_reports) return revisit_at(subject, last + between_progress_reports);
  last = now;
  submit(subject, {std::move(write)}, [this, events = std::move(events)] {
    for (const api::Event& event : events) outlet_.announce(event);
  });
}

void Reconciler::want_fences(const std::string& taint, std::set<std::string> nodes) {
  if (auto before = fences_.extract(taint)) stale_.nodes.merge(before.mapped());
  stale_.nodes.insert(nodes.begin(), nodes.end());
  if (!nodes.empty()) fences_.emplace(taint, std::move(nodes));
}

void Reconciler::act_on_node(const std::string& name) {
  const api::Node* node = find_in(fleet_.nodes(), name);
  const bool wanted = std::ranges::any_of(fences_, [&](const auto& entry) { return entry.second.contains(name); });
  submit({.type = Type::Fence, .name = name}, node ? plan::plan_fence(*node, wanted) : std::vector<plan::Write>{});
}

void Reconciler::submit(const Subject& subject, std::vector<plan::Write> writes, std::function<void()> on_success) {
  if (writes.empty()) {
    lanes_.settle(subject);
    return set_setback(subject, std::nullopt);
  }
  if (!lanes_.is_open(subject)) return;
  lanes_.begin(subject, writes);
  outlet_.write(std::move(writes), [this, subject, on_success = std::move(on_success)](const Result<>& result) {
    if (result) {
      lanes_.succeed(subject, kube::now());
      return on_success();
    }
    on_failure(subject, result.error());
  });
}

void Reconciler::on_failure(const Subject& subject, const Error& error) {
  if (!lanes_.fail(subject, error, kube::now())) return;
  if (subject.type == Type::Status || subject.type == Type::PatchStatus) log::warn("{}", error.message);
  set_setback(subject, error.message);
  if (error.fault != Fault::Rejected || subject.type != Type::Overlay) return;
  on_rejection_();
  if (coverage_.patches().patches_on(subject.pool).empty()) return;
  setbacks_.patches[subject.pool] = {.message = error.message, .retry_at = kube::now() + between_refused_patches};
}

void Reconciler::set_setback(const Subject& subject, const std::optional<std::string>& message) {
  std::vector<std::string> affected;
  if (subject.type == Type::Overlay && assign(setbacks_.overlays, subject.pool, message)) {
    affected = coverage_.active_on(subject.pool);
    stale_.patches.merge(coverage_.patches().patches_on(subject.pool));
  } else if (subject.type == Type::Rules && assign(setbacks_.rules, subject.name, message)) {
    affected = {subject.name};
  } else if (subject.type == Type::Fence && assign(setbacks_.fences, subject.name, message)) {
    for (const auto& [taint, nodes] : fences_) affected.push_back(taint);
  } else {
    return;
  }
  if (message) log::warn("{}", *message);
  stale_.taints.insert(affected.begin(), affected.end());
}

}  // namespace dray::controller
