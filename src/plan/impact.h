#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "plan/demand.h"
#include "plan/limit.h"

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

/// Applies a DeviceTaint, a stock rule or a patch to the fleet, and says what that would do.
/// Fails for one that is invalid in a way that has no effect to show.
[[nodiscard]] Result<Impact> assess(fleet::Fleet& fleet, const api::Provenance& provenance, api::Object object,
                                    Limit limit, Time now);

}  // namespace dray::plan
