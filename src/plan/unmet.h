#pragma once

#include <string>
#include <vector>

#include "api/file_reader.h"
#include "fleet/fleet.h"

namespace dray::plan {

struct UnmetClaim {
  /// A claim or a claim template.
  api::ObjectId id;
  std::string reason;
};

/// The claims and templates with a request that some node could meet before a change and none can after it, even if
/// all its devices were free. Constraints, counters and capacity requests are not looked at.
[[nodiscard]] std::vector<UnmetClaim> no_longer_met(const fleet::Fleet& before, const fleet::Fleet& after,
                                                    const api::Provenance& provenance, Time now);

}  // namespace dray::plan
