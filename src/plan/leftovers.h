#pragma once

#include <set>
#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "plan/write.h"

namespace dray::plan {

/// What DeviceTaints and patches that no longer exist have left behind.
struct Leftovers {
  /// The next steps in removing it; none when that is done.
  std::vector<Write> writes;
  /// Overlays that others still need, which only the controller can rewrite.
  std::vector<api::PoolKey> shared_overlays;

  [[nodiscard]] bool empty() const { return writes.empty() && shared_overlays.empty(); }
};

/// Whether the DeviceTaint or patch that an overlay was written for is still there.
[[nodiscard]] bool purpose_exists(const fleet::Fleet& fleet, const api::ObjectId& purpose);
/// Whether dray made the rule for a DeviceTaint that is gone.
[[nodiscard]] bool is_orphan(const fleet::Fleet& fleet, const api::Rule& rule);

/// For the command line, which must be able to undo dray's work when no controller runs.
[[nodiscard]] Leftovers find_leftovers(const fleet::Fleet& fleet);

}  // namespace dray::plan
