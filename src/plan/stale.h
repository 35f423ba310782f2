#pragma once

#include <set>
#include <string>

#include "api/dra.h"

namespace dray::plan {

/// The decisions that are out of date.
struct Stale {
  std::set<std::string> taints;
  std::set<std::string> patches;
  std::set<api::PoolKey> pools;
  std::set<std::string> nodes;
};

}  // namespace dray::plan
