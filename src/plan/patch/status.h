#pragma once

#include <string>
#include <vector>

#include "plan/context.h"
#include "plan/failures.h"

namespace dray::plan {

/// What one patch does across the fleet.
struct PatchEffect {
  /// The devices that the patch is applied to.
  std::vector<const fleet::Device*> devices;
  /// The devices that the patch selects, but would give too many attributes and capacities.
  std::vector<const fleet::Device*> too_large;
  /// "DRIVER/POOL/DEVICE: what went wrong", where its filter fails.
  std::vector<std::string> failures;
  std::vector<api::Conflict> conflicts;

  /// Adds what the patch does in one pool.
  void add(const std::string& patch, const fleet::Pool& pool);
};

[[nodiscard]] PatchEffect effect_of(const fleet::Fleet& fleet, const std::string& patch);

struct PatchFailures {
  const WriteErrors<api::PoolKey>& overlays;
  const RefusedPatches& refused;
};

/// What to report on a patch.
[[nodiscard]] api::PatchStatus plan_patch(const Context& context, const api::Patch& patch,
                                          const PatchFailures& failures);

}  // namespace dray::plan
