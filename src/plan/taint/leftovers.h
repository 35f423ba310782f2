#pragma once

#include <set>
#include <string>
#include <vector>

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// What DeviceTaints and patches that no longer exist have left behind.
struct Leftovers {
  /// The next writes that remove the leftovers; none when all are gone.
  std::vector<api::Write> writes;
  /// The overlays that other taints or patches still need, and that only the controller can rewrite.
  std::vector<api::PoolKey> shared_overlays;

  [[nodiscard]] bool empty() const { return writes.empty() && shared_overlays.empty(); }
};

/// Whether the DeviceTaint or patch that an overlay was written for is still there.
[[nodiscard]] bool overlay_source_exists(const fleet::Fleet& fleet, const api::ObjectId& source);
/// Whether dray made the rule for a DeviceTaint that is gone.
[[nodiscard]] bool is_orphan(const fleet::Fleet& fleet, const api::Rule& rule);

/// For the command line, which must be able to undo dray's work when no controller runs.
[[nodiscard]] Leftovers find_leftovers(const fleet::Fleet& fleet);

}  // namespace dray::plan
