#include "plan/patch.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/patching.h"
#include "plan/verdict.h"

namespace dray::plan {
namespace {

constexpr std::size_t most_conflicts_listed = 100;

/// Why the scheduler does not see a pool's patched values.
Verdict obstacle(const Situation& situation, const fleet::Pool& pool) {
  const std::string name = pool.key.text();
  const PatchCoverage& coverage = situation.coverage.patches();
  if (pool.node.empty())
    return {false, "PoolNotOverlayable", fmt::format("pool {} has no spec.nodeName, so it cannot be overlaid", name)};
  if (!pool.complete)
    return {false, "PoolIncomplete", fmt::format("the driver has not published all slices of pool {}", name)};
  if (coverage.is_deferred(pool.key)) {
    return {false, "TooManyOverlays",
            fmt::format("pool {} waits, since --max-overlays is {}: each overlay adds to the scheduler's CPU time for "
                        "every pod with a claim, "
                        "several times over once most nodes have one",
                        name, coverage.max_overlays())};
  }
  if (const Refusal* refusal = find_in(situation.setbacks.patches, pool.key))
    return {false, "WriteFailed", refusal->message};
  if (const std::string* message = find_in(situation.setbacks.overlays, pool.key))
    return {false, "WriteFailed", *message};
  return {false, api::conditions::pending, "being put in force"};
}

Verdict enforced_verdict(const Situation& situation, const api::Patch& patch, const PatchEffect& effect) {
  if (const auto valid = fleet::check(situation.fleet, patch.spec); !valid)
    return {false, "Invalid", valid.error().message};
  std::optional<Verdict> worst;
  std::size_t in_force = 0;
  for (const fleet::Device* device : effect.devices) {
    const fleet::Pool& pool = situation.fleet.pools().at(device->key.pool);
    if (fleet::patches_in_force(pool, *device)) {
      ++in_force;
    } else if (!worst || worst->reason != api::conditions::pending) {
      // While any part is on its way, the outcome is not known yet.
      Verdict verdict = obstacle(situation, pool);
      if (!worst || verdict.reason == api::conditions::pending) worst = std::move(verdict);
    }
  }
  if (!worst && !effect.too_large.empty()) {
    worst = {false, "TooManyEntries",
             fmt::format("{}, such as {}, would have more than {} attributes and capacities",
                         counted(effect.too_large.size(), "device"), effect.too_large.front()->key.text(),
                         api::most_device_entries)};
  }
  if (worst && in_force > 0) worst->message += fmt::format("; it is in force on {}", counted(in_force, "other device"));
  if (worst) return *worst;
  if (in_force == 0) return {false, "NoDevices", "no device matches the filter; it applies as soon as one does"};
  return {true, "Overlay", fmt::format("the scheduler sees it on {}", counted(in_force, "device"))};
}

}  // namespace

void PatchEffect::add(const std::string& patch, const fleet::Pool& pool) {
  for (const fleet::Device& device : pool.devices) {
    if (!device.patching) continue;
    const fleet::Patching& record = *device.patching;
    if (contains(record.applied, patch)) devices.push_back(&device);
    if (contains(record.too_large, patch)) too_large.push_back(&device);
    if (const auto* failure = find_by(record.failures, patch, &fleet::Patching::Failure::patch)) {
      failures.push_back(fmt::format("{}: {}", device.key.text(), failure->message));
    }
    for (const fleet::Patching::Loss& loss : record.losses) {
      if (loss.patch != patch) continue;
      api::Conflict* known = find_by(
          conflicts, true, [&](const api::Conflict& c) { return c.name == loss.name && c.winner == loss.winner; });
      ++(known ? *known : conflicts.emplace_back(api::Conflict{loss.name, loss.winner})).devices;
    }
  }
}

PatchEffect effect_of(const fleet::Fleet& fleet, const std::string& patch) {
  PatchEffect effect;
  for (const auto& [key, pool] : fleet.pools()) effect.add(patch, pool);
  return effect;
}

api::PatchStatus plan_patch(const Situation& situation, const api::Patch& patch) {
  PatchEffect effect;
  for (const api::PoolKey& key : situation.coverage.patches().pools_of(patch.meta.name)) {
    effect.add(patch.meta.name, situation.fleet.pools().at(key));
  }
  const auto stamp = [&](std::string_view type, const Verdict& verdict) {
    return condition(type, verdict, patch.meta, patch.status, situation.now);
  };
  api::PatchStatus status;
  status.observed_generation = patch.meta.generation;
  status.matched = effect.devices.size() + effect.too_large.size();
  status.conditions = {
      stamp(api::conditions::enforced, enforced_verdict(situation, patch, effect)),
      stamp(api::conditions::selector_error,
            selector_verdict(effect.failures.size(), effect.failures.empty() ? "" : effect.failures.front()))};
  status.conflicts = std::move(effect.conflicts);
  status.conflicts.resize(std::min(status.conflicts.size(), most_conflicts_listed));
  return status;
}

}  // namespace dray::plan
