#include "plan/recovery/driver_taints.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/lookup.h"
#include "fleet/cards.h"
#include "fleet/select.h"
#include "plan/taint/edit.h"

namespace dray::plan {
namespace {

/// The DeviceTaint that stands in for a driver's taint. Its effect is NoSchedule whatever the driver's was, since it
/// covers the whole card and must evict no pod.
api::DeviceTaint replacement_for(const api::DriverTaint& taint, const api::PoolKey& pool, const std::string& node,
                                 const std::string& requester, Time now) {
  api::DeviceSelector selector{.node = node};
  if (taint.card.empty()) {
    selector.filter = {.driver = pool.driver, .pool = pool.name, .device = taint.device};
  } else {
    selector.ids = {taint.card};
  }
  api::DeviceTaint replacement{
      .meta =
          api::managed_meta("kept " + name_hint_for(selector), fmt::format("kept {} {}", taint.key, selector.text())),
      .spec = {.selector = selector,
               .taint = {.key = taint.key, .value = taint.value, .effect = api::Effect::NoSchedule},
               .reason = fmt::format("driver {} set this taint, and would have forgotten it when {} restarted its "
                                     "plugin; remove it once the card is known to be sound",
                                     pool.driver, requester)}};
  record_requester(replacement.meta, false, requester, now);
  return replacement;
}

bool holds_the_card(const api::DeviceTaint& replacement, const api::DriverTaint& taint, const api::PoolKey& pool) {
  return std::ranges::any_of(replacement.status.devices, [&](const api::DeviceIdentity& device) {
    return device.key.pool == pool && (device.key.name == taint.device || fleet::is_or_belongs_to(device, taint.card));
  });
}

void check_in_force(DriverTaintPlan& plan, const api::DeviceTaint& replacement, const api::DriverTaint& taint,
                    const api::PoolKey& pool) {
  const api::Condition* enforced = replacement.status.describes_current_spec(replacement.meta)
                                       ? replacement.status.condition(api::conditions::enforced)
                                       : nullptr;
  if (enforced && enforced->holds && holds_the_card(replacement, taint, pool)) return;
  plan.must_wait = true;
  if (!enforced || enforced->reason == api::conditions::pending || !plan.obstacle.empty()) return;
  plan.obstacle = fmt::format(
      "the plugin would forget its taint {0} on {1}, and DeviceTaint {2}, which is to keep it, is not in force there "
      "({3}); see: kubectl describe devicetaint {2}",
      taint.key, taint.card.empty() ? taint.device : taint.card, replacement.meta.name,
      enforced->holds ? "it selects other devices" : enforced->reason);
}

}  // namespace

std::vector<api::DriverTaint> driver_taints_in(const fleet::Pool& pool) {
  std::set<api::DriverTaint> taints;
  for (const fleet::Device& device : pool.devices) {
    if (!device.published) continue;
    for (const api::Taint& taint : device.published->taints) {
      if (taint.effect == api::Effect::None) continue;
      const std::string card(fleet::card_id_of(pool.card_of(device)));
      taints.insert(
          {.card = card, .device = card.empty() ? device.key.name : "", .key = taint.key, .value = taint.value});
    }
  }
  return {taints.begin(), taints.end()};
}

DriverTaintPlan plan_driver_taints(const fleet::Fleet& fleet, const std::string& node,
                                   std::span<const TaintsToKeep> pools, const std::string& requester, Time now) {
  DriverTaintPlan plan;
  std::set<std::string> planned;
  for (const auto& [pool, taints] : pools) {
    for (const api::DriverTaint& taint : taints) {
      api::DeviceTaint replacement = replacement_for(taint, pool, node, requester, now);
      if (const api::DeviceTaint* stored = find_in(fleet.taints(), replacement.meta.name)) {
        check_in_force(plan, *stored, taint, pool);
      } else if (!planned.contains(replacement.meta.name)) {
        planned.insert(replacement.meta.name);
        plan.must_wait = true;
        plan.missing.push_back(std::move(replacement));
      }
    }
  }
  return plan;
}

}  // namespace dray::plan
