#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "plan/budgets.h"
#include "plan/limit.h"
#include "plan/unmet.h"

namespace dray::plan {

enum class Fate : std::uint8_t { Stays, Evicted, Held, Deleted };
inline constexpr std::array<std::string_view, 4> fate_names{"Stays", "Evicted", "Held", "Deleted"};

enum class BudgetRole : std::uint8_t { Respected, Blocking, Ignored };
inline constexpr std::array<std::string_view, 3> budget_role_names{"Respected", "Blocking", "Ignored"};

struct AffectedPod {
  api::DeviceKey device;
  Fate fate = Fate::Stays;
  std::string note;
};

/// What applying one object would do.
struct Impact {
  api::ObjectId id;
  std::vector<api::DeviceKey> devices;
  std::map<api::ObjectRef, AffectedPod> pods;
  std::map<api::ObjectRef, BudgetRole> budgets;
  std::vector<UnmetClaim> unmet;
  std::vector<std::string> warnings;
  /// Why it should not be applied without a second look.
  std::vector<std::string> dangers;
};

[[nodiscard]] bool can_be_assessed(api::Kind kind);

/// Applies DeviceTaints, stock rules and patches to a fleet, one after the other, and says what each would do on top of
/// those before it.
class Review {
 public:
  Review(fleet::Fleet& fleet, const api::Provenance& provenance, Limit limit, Time now)
      : fleet_(fleet), provenance_(provenance), limit_(limit), now_(now), ledger_(fleet) {}

  /// Fails for an object that is invalid in a way that has no effect to show.
  [[nodiscard]] Result<Impact> assess(api::Object object);

 private:
  class Assessor;

  fleet::Fleet& fleet_;
  const api::Provenance& provenance_;
  Limit limit_;
  Time now_;
  /// What Kubernetes would have deleted so far, and what that has taken from the budgets.
  std::set<api::ObjectRef> deleted_;
  BudgetLedger ledger_;
};

}  // namespace dray::plan
