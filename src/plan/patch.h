#pragma once

#include <string>
#include <vector>

#include "plan/situation.h"

namespace dray::plan {

/// What one patch does across the fleet.
struct PatchEffect {
  /// The devices that it is applied to.
  std::vector<const fleet::Device*> devices;
  /// Those that it selects, but would give too many entries.
  std::vector<const fleet::Device*> too_large;
  /// "DRIVER/POOL/DEVICE: what went wrong", where its filter fails.
  std::vector<std::string> failures;
  std::vector<api::Conflict> conflicts;

  /// Adds what it does in one pool.
  void add(const std::string& patch, const fleet::Pool& pool);
};

[[nodiscard]] PatchEffect effect_of(const fleet::Fleet& fleet, const std::string& patch);

/// What to report on a patch.
[[nodiscard]] api::PatchStatus plan_patch(const Situation& situation, const api::Patch& patch);

}  // namespace dray::plan
