#pragma once

#include <set>
#include <string>

#include "api/dra.h"

namespace dray::plan {

/// The objects whose plans are out of date and must be made again.
struct StaleKeys {
  std::set<std::string> taints;
  std::set<std::string> patches;
  std::set<api::PoolKey> pools;
  std::set<std::string> nodes;
};

}  // namespace dray::plan
