#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "plan/drain/eviction_cost.h"
#include "plan/limit.h"
#include "plan/preview/broken_claims.h"
#include "plan/preview/evictions.h"

namespace dray::plan {

enum class PodOutcome : std::uint8_t { Stays, Evicted, Held, Deleted };
inline constexpr std::array<std::string_view, 4> pod_outcome_names{"Stays", "Evicted", "Held", "Deleted"};

enum class BudgetRole : std::uint8_t { Respected, Blocking, Ignored };
inline constexpr std::array<std::string_view, 3> budget_role_names{"Respected", "Blocking", "Ignored"};

struct AffectedPod {
  api::DeviceKey device;
  PodOutcome outcome = PodOutcome::Stays;
  std::string note;
  EvictionCost cost;
};

/// What applying one object would do.
struct Impact {
  api::ObjectId id;
  std::vector<api::DeviceKey> devices;
  std::map<api::ObjectRef, AffectedPod> pods;
  std::map<api::ObjectRef, BudgetRole> budgets;
  /// The claims and templates that no node could meet any more.
  std::vector<BrokenClaim> broken_claims;
  std::vector<std::string> warnings;
  /// Why the object should not be applied without a second look.
  std::vector<std::string> dangers;
};

[[nodiscard]] bool can_be_assessed(api::Kind kind);

/// Applies DeviceTaints, DeviceTaintRules and patches to a fleet, one after the other, and says what each would do
/// on top of those before it.
class ChangePreview {
 public:
  ChangePreview(fleet::Fleet& fleet, const api::Provenance& provenance, Limit limit, Time now)
      : fleet_(fleet), provenance_(provenance), limit_(limit), now_(now), evictions_(fleet, provenance, now) {}

  /// Fails for an object that is invalid in a way that has no effect to show.
  [[nodiscard]] Result<Impact> assess(api::Object object);

 private:
  class Assessor;

  fleet::Fleet& fleet_;
  const api::Provenance& provenance_;
  Limit limit_;
  Time now_;
  EvictionPreview evictions_;
};

}  // namespace dray::plan
