#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "fleet/fleet.h"
#include "plan/coverage.h"

namespace dray::plan {

/// What the cluster offers for making its scheduler obey.
struct Features {
  bool rules = false;             ///< It serves DeviceTaintRules and honours device taints.
  bool slice_taints = false;      ///< It keeps taints that are written into a slice.
  bool per_device_nodes = false;  ///< It keeps perDeviceNodeSelection.
  int server_minor = 0;
  /// The scheduler was caught ignoring a taint, so the above have been turned off.
  bool distrusted = false;

  [[nodiscard]] bool need_scheduler_gates() const { return rules || slice_taints || per_device_nodes; }
  bool operator==(const Features&) const = default;
};

/// A request that the server turned down.
struct Refusal {
  std::string message;
  Time retry_at;
};

/// Recent failures, which the cluster's state does not show.
struct Setbacks {
  std::map<api::PoolKey, std::string> overlays;
  /// Pools whose patched overlay the server refused. They go without patches, so that their taints still hold.
  std::map<api::PoolKey, Refusal> patches;
  api::Named<std::string> rules;   ///< By DeviceTaint.
  api::Named<std::string> fences;  ///< By node.
  api::Named<std::string> nodes;   ///< An upgrade's writes, by node.
  api::Named<Refusal> evictions;   ///< By pod UID.
};

/// All that a decision may depend on.
struct Situation {
  const fleet::Fleet& fleet;
  const Coverage& coverage;
  Features features;
  const Setbacks& setbacks;
  Time now;
};

}  // namespace dray::plan
