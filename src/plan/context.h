#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "api/features.h"
#include "fleet/fleet.h"
#include "plan/taint/coverage.h"

namespace dray::plan {

/// What every plan for a taint, a patch or an overlay depends on.
struct Context {
  const fleet::Fleet& fleet;
  const Coverage& coverage;
  api::Features features;
  Time now;
};

}  // namespace dray::plan
