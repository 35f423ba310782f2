#pragma once

#include <string>
#include <vector>

#include "api/files/reader.h"
#include "explain/doctor/finding.h"
#include "fleet/fleet.h"

namespace dray::explain {

struct SkippedCheck {
  std::string_view check;
  std::string reason;
};

struct Diagnosis {
  /// Faults first.
  std::vector<Finding> findings;
  std::vector<SkippedCheck> skipped;
};

[[nodiscard]] Diagnosis diagnose(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now);

}  // namespace dray::explain
