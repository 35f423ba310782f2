#include "plan/trust.h"

#include <algorithm>

#include "fleet/users.h"
#include "plan/rules.h"

namespace dray::plan {
namespace {

/// An allocation that the scheduler decided on before it saw the taint is stored well within this time.
constexpr Duration scheduler_lag = std::chrono::seconds(5);

}  // namespace

Trust weigh_trust(const Situation& situation, const api::DeviceTaint& taint, const fleet::Selection& selection) {
  const api::Condition* enforced = taint.status.condition(api::conditions::enforced);
  Trust trust;
  if (!situation.features.need_scheduler_gates() || !enforced || !enforced->holds || !enforced->since) return trust;
  const Time settled = *enforced->since + scheduler_lag;
  const api::Taint as_seen = as_enforced(taint);
  for (const fleet::Device& device : fleet::devices_in(selection)) {
    for (const fleet::User& user : fleet::users_of(situation.fleet, device.key)) {
      const auto allocated = std::max(user.claim->allocated_at, user.claim->meta.created);
      if (allocated <= *enforced->since || api::tolerates(fleet::tolerations_of(user), as_seen)) continue;
      // The stored condition speaks only for the spec and the devices that were stored with it.
      if (!taint.status.is_about(taint.meta) ||
          !contains(taint.status.devices, static_cast<const api::DeviceIdentity&>(device)))
        continue;
      if (allocated >= settled) {
        trust.is_broken = true;
      } else if (situation.now < settled) {
        trust.suspects.insert(device.key);
        trust.revisit = settled;
      }
    }
  }
  return trust;
}

}  // namespace dray::plan
