#include "plan/taint/scheduler_check.h"

#include <algorithm>

#include "fleet/claim_uses.h"
#include "plan/taint/rules.h"

namespace dray::plan {
namespace {

/// The scheduler hears of a taint well within this time.
constexpr Duration scheduler_lag = std::chrono::seconds(5);

/// The earliest time at which the scheduler can have chosen the claim's devices; nothing if that is not known.
std::optional<Time> earliest_choice(const api::Claim& claim, const std::vector<fleet::ClaimUse>& uses) {
  std::optional<Time> first_pod = Time::max();
  for (const fleet::ClaimUse& use : uses) {
    if (use.claim == &claim) first_pod = std::min(first_pod, use.pod ? use.pod->meta.created : std::nullopt);
  }
  // A new pod may have joined a claim that was allocated long ago.
  return std::min(first_pod, std::max(claim.allocated_at, claim.meta.created));
}

}  // namespace

SchedulerCheck check_scheduler(const Context& context, const api::DeviceTaint& taint, const fleet::Selection& selection,
                               Time in_force_since) {
  SchedulerCheck check;
  // A status that was written for an earlier spec says nothing of when this spec came into force.
  if (!context.features.need_scheduler_gates() || !taint.status.describes_current_spec(taint.meta)) return check;
  const Time settled = in_force_since + scheduler_lag;
  const api::Taint as_seen = as_enforced(taint);
  for (const fleet::Device& device : fleet::devices_in(selection)) {
    const std::vector<fleet::ClaimUse> uses = fleet::users_of(context.fleet, device.key);
    for (const fleet::ClaimUse& use : uses) {
      const std::optional<Time> chosen = earliest_choice(*use.claim, uses);
      if (!chosen || *chosen < in_force_since || api::tolerates(fleet::tolerations_of(use), as_seen)) continue;
      if (*chosen >= settled) {
        check.ignores_taints = true;
      } else if (context.now < settled && use.claim->allocated_at.value_or(*chosen) > in_force_since) {
        check.suspect_devices.insert(device.key);
        check.revisit = settled;
      }
    }
  }
  return check;
}

}  // namespace dray::plan
