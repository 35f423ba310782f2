#pragma once

#include <string>
#include <vector>

#include "api/files/reader.h"
#include "fleet/fleet.h"

namespace dray::plan {

struct BrokenClaim {
  /// A claim or a claim template.
  api::ObjectId id;
  std::string reason;
};

struct ClaimImpact {
  std::vector<BrokenClaim> broken;
  /// The claims and templates for which the search ran out of steps, so that they may or may not be broken.
  std::vector<api::ObjectId> undecided;
};

/// Finds the claims and templates that some node could meet before a change and none can after it, even with all
/// devices free. A claim also counts if that is so for one of its requests by itself, or if its selectors fail on more
/// devices. The two fleets must have the same ResourceSlices, and differ only in taints, rules and patches.
[[nodiscard]] ClaimImpact broken_claims(const fleet::Fleet& before, const fleet::Fleet& after,
                                        const api::Provenance& provenance, Time now);

}  // namespace dray::plan
