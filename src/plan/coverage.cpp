#include "plan/coverage.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::plan {
namespace {

void invalidate(const std::string& name, const Cover& cover, Stale& stale) {
  stale.taints.insert(name);
  for (const auto& [pool, devices] : cover.selection) stale.pools.insert(pool);
}

/// The standing of a taint before the limit is applied.
std::pair<Standing, std::string> on_its_own(const api::DeviceTaint& taint, Time now) {
  if (const auto valid = api::check(taint.spec.selector); !valid) return {Standing::Invalid, valid.error().message};
  if (taint.spec.expired(now)) return {Standing::Expired, ""};
  return {taint.spec.taint.effect == api::Effect::None ? Standing::Preview : Standing::Active, ""};
}

}  // namespace

void Coverage::refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, Stale& stale) {
  stale.pools.insert(changes.pools.begin(), changes.pools.end());
  stale.nodes.insert(changes.nodes.begin(), changes.nodes.end());
  bool limit_may_differ = !changes.taints.empty() || device_count_ != fleet.device_count();
  device_count_ = fleet.device_count();

  for (auto& [name, cover] : covers_) {
    for (const api::PoolKey& key : changes.pools) {
      if (!fleet::reselect(cover.selection, cover.selector, key, find_in(fleet.pools(), key))) continue;
      stale.taints.insert(name);
      limit_may_differ = true;
    }
    const api::DeviceTaint* taint = find_in(fleet.taints(), name);
    if (!taint || taint->spec.taint.effect != api::Effect::NoExecute) continue;
    const fleet::Selection& selection = cover.selection;
    const bool used =
        std::ranges::any_of(changes.usage, [&](const api::PoolKey& key) { return selection.contains(key); });
    // Only a drain with pods left can be waiting for a budget or for a node's fence.
    const bool waiting = !taint->status.is(api::conditions::drained) && (changes.budgets || !changes.nodes.empty());
    if (used || waiting) stale.taints.insert(name);
  }
  for (const std::string& name : changes.taints) reconsider(fleet, name, stale);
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
  const Cover& cover = covers_[name] = {taint->spec.selector, fleet::select(taint->spec.selector, fleet)};
  invalidate(name, cover, stale);
}

void Coverage::judge(const fleet::Fleet& fleet, Time now, Stale& stale) {
  std::vector<Candidate> candidates;
  for (const auto& [name, cover] : covers_) {
    const api::DeviceTaint& taint = fleet.taints().at(name);
    if (on_its_own(taint, now).first == Standing::Active) candidates.push_back({&taint, &cover.selection});
  }
  const auto refused = over_limit(std::move(candidates), fleet.device_count(), limit_);
  for (auto& [name, cover] : covers_) {
    const std::string* refusal = find_in(refused, name);
    auto verdict = refusal ? std::pair(Standing::OverLimit, *refusal) : on_its_own(fleet.taints().at(name), now);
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
