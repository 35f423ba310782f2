#include "plan/patch/status.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/patching.h"
#include "plan/conditions.h"

namespace dray::plan {
namespace {

constexpr std::size_t most_conflicts_listed = 100;

/// Why the scheduler does not see a pool's patched values.
ConditionValue why_not_enforced(const Context& context, const fleet::Pool& pool, const PatchFailures& failures) {
  const std::string name = pool.key.text();
  const PatchCoverage& coverage = context.coverage.patches();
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
  if (const Refusal* refusal = find_in(failures.refused, pool.key)) return {false, "WriteFailed", refusal->message};
  if (const std::string* message = find_in(failures.overlays, pool.key)) return {false, "WriteFailed", *message};
  return {false, api::conditions::pending, "being put in force"};
}

ConditionValue enforced_condition(const Context& context, const api::Patch& patch, const PatchEffect& effect,
                                  const PatchFailures& failures) {
  if (const auto valid = fleet::check(context.fleet, patch.spec); !valid)
    return {false, "Invalid", valid.error().message};
  std::optional<ConditionValue> worst;
  std::size_t in_force = 0;
  for (const fleet::Device* device : effect.devices) {
    const fleet::Pool& pool = context.fleet.pools().at(device->key.pool);
    if (fleet::patches_in_force(pool, *device)) {
      ++in_force;
    } else if (!worst || worst->reason != api::conditions::pending) {
      // While any part is on its way, the outcome is not known yet.
      ConditionValue value = why_not_enforced(context, pool, failures);
      if (!worst || value.reason == api::conditions::pending) worst = std::move(value);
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
    const fleet::AppliedPatches& record = *device.patching;
    if (contains(record.applied, patch)) devices.push_back(&device);
    if (contains(record.too_large, patch)) too_large.push_back(&device);
    if (const auto* failure = find_by(record.failures, patch, &fleet::AppliedPatches::Failure::patch)) {
      failures.push_back(fmt::format("{}: {}", device.key.text(), failure->message));
    }
    for (const fleet::AppliedPatches::Loss& loss : record.losses) {
      if (loss.patch != patch) continue;
      api::Conflict* known = find_by(
          conflicts, true, [&](const api::Conflict& c) { return c.name == loss.name && c.winner == loss.winner; });
      ++(known ? *known : conflicts.emplace_back(api::Conflict{loss.name, loss.winner})).devices;
    }
  }
}

PatchEffect effect_of(const fleet::Fleet& fleet, const std::string& patch) {
  PatchEffect effect;
  const api::Patch* object = find_in(fleet.patches(), patch);
  for (const auto& [key, pool] : fleet.pools()) {
    if (object && object->spec.filter.filter.admits(key)) effect.add(patch, pool);
  }
  return effect;
}

api::PatchStatus plan_patch(const Context& context, const api::Patch& patch, const PatchFailures& failures) {
  PatchEffect effect;
  for (const api::PoolKey& key : context.coverage.patches().pools_of(patch.meta.name)) {
    effect.add(patch.meta.name, context.fleet.pools().at(key));
  }
  const auto make_condition = [&](std::string_view type, const ConditionValue& value) {
    return condition(type, value, patch.meta, patch.status, context.now);
  };
  api::PatchStatus status;
  status.observed_generation = patch.meta.generation;
  status.matched = effect.devices.size() + effect.too_large.size();
  const ConditionValue enforced = enforced_condition(context, patch, effect, failures);
  status.conditions = {make_condition(api::conditions::enforced, enforced),
                       make_condition(api::conditions::selector_error,
                                      selector_error_value(effect.failures.size(),
                                                           effect.failures.empty() ? "" : effect.failures.front())),
                       make_condition(api::conditions::ready, enforced)};
  status.conflicts = std::move(effect.conflicts);
  status.conflicts.resize(std::min(status.conflicts.size(), most_conflicts_listed));
  return status;
}

}  // namespace dray::plan
