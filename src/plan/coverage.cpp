#include "plan/coverage.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/matching.h"

namespace dray::plan {
namespace {

void invalidate(const std::string& name, const Cover& cover, Stale& stale) {
  stale.taints.insert(name);
  for (const auto& [pool, devices] : cover.selection) stale.pools.insert(pool);
}

/// The standing of a taint before the limit is applied.
std::pair<Standing, std::string> on_its_own(const fleet::Fleet& fleet, const api::DeviceTaint& taint, Time now) {
  if (const auto valid = fleet::check_expressions(fleet, taint.spec.selector.filter); !valid)
    return {Standing::Invalid, valid.error().message};
  if (const auto valid = api::check(taint.spec.selector); !valid) return {Standing::Invalid, valid.error().message};
  if (taint.spec.expired(now)) return {Standing::Expired, ""};
  return {taint.spec.taint.effect == api::Effect::None ? Standing::Preview : Standing::Active, ""};
}

/// Returns whether the pool has, or had, a part in the cover.
bool update(Cover& cover, const api::DeviceTaint& taint, const fleet::Fleet& fleet, const api::PoolKey& key) {
  const bool had_errors = cover.errors.erase(key) > 0;
  if (const fleet::Pool* pool = find_in(fleet.pools(), key)) {
    if (auto errors = fleet::selection_errors(cover.selector, fleet, *pool); !errors.empty())
      cover.errors[key] = std::move(errors);
  }
  return fleet::reselect(cover.selection, taint, fleet, key) || had_errors || cover.errors.contains(key);
}

}  // namespace

Coverage Coverage::of(const fleet::Fleet& fleet, Limit limit, Time now) {
  fleet::Changes everything;
  for (const auto& [name, taint] : fleet.taints()) everything.taints.insert(name);
  Coverage coverage(limit);
  Stale ignored;
  coverage.refresh(fleet, everything, now, ignored);
  return coverage;
}

void Coverage::refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, Stale& stale) {
  stale.pools.insert(changes.pools.begin(), changes.pools.end());
  stale.nodes.insert(changes.nodes.begin(), changes.nodes.end());
  bool limit_may_differ = !changes.taints.empty() || device_count_ != fleet.device_count();
  device_count_ = fleet.device_count();

  patches_.refresh(fleet, changes, stale);
  for (const std::string& name : changes.taints) reconsider(fleet, name, stale);
  for (auto& [name, cover] : covers_) {
    const api::DeviceTaint& taint = fleet.taints().at(name);
    for (const api::PoolKey& key : changes.pools) {
      if (!update(cover, taint, fleet, key)) continue;
      stale.taints.insert(name);
      limit_may_differ = true;
    }
    const fleet::Selection& selection = cover.selection;
    const bool used =
        std::ranges::any_of(changes.usage, [&](const api::PoolKey& key) { return selection.contains(key); });
    // Only a drain with pods left can be waiting for a budget or for a node's fence.
    const bool waiting = taint.spec.taint.effect == api::Effect::NoExecute &&
                         !taint.status.is(api::conditions::drained) && (changes.budgets || !changes.nodes.empty());
    if (used || waiting) stale.taints.insert(name);
  }
  if (limit_may_differ) judge(fleet, now, stale);
}

void Coverage::reconsider(const fleet::Fleet& fleet, const std::string& name, Stale& stale) {
  const api::DeviceTaint* taint = find_in(fleet.taints(), name);
  stale.taints.insert(name);
  if (const Cover* cover = find_in(covers_, name)) {
    invalidate(name, *cover, stale);
    if (taint && taint->spec.selector == cover->selector) return;
    covers_.erase(name);
  }
  if (!taint) return;
  Cover& cover = covers_[name] = {taint->spec.selector};
  for (const auto& [key, pool] : fleet.pools()) update(cover, *taint, fleet, key);
  invalidate(name, cover, stale);
}

void Coverage::judge(const fleet::Fleet& fleet, Time now, Stale& stale) {
  std::vector<Candidate> candidates;
  for (const auto& [name, cover] : covers_) {
    const api::DeviceTaint& taint = fleet.taints().at(name);
    if (on_its_own(fleet, taint, now).first == Standing::Active) candidates.push_back({&taint, &cover.selection});
  }
  const auto refused = over_limit(std::move(candidates), fleet.device_count(), limit_);
  for (auto& [name, cover] : covers_) {
    const std::string* refusal = find_in(refused, name);
    auto verdict = refusal ? std::pair(Standing::OverLimit, *refusal) : on_its_own(fleet, fleet.taints().at(name), now);
    if (verdict.first == cover.standing && verdict.second == cover.objection) continue;
    std::tie(cover.standing, cover.objection) = std::move(verdict);
    invalidate(name, cover, stale);
  }
}

std::vector<std::string> Coverage::active_on(const api::PoolKey& pool) const {
  std::vector<std::string> names;
  for (const auto& [name, cover] : covers_) {
    if (cover.standing == Standing::Active && cover.selection.contains(pool)) names.push_back(name);
  }
  return names;
}

}  // namespace dray::plan
