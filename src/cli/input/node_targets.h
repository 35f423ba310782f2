#pragma once

// cordon, drain and uncordon act either on devices or, for targets of the form node/NAME, on whole nodes.

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/input/read_flags.h"
#include "os/environment.h"

namespace dray::cli {

struct NodeTargets {
  /// Empty if the command line is about devices.
  std::vector<std::string> names;
  /// The node comes from NODE_NAME, which means that dray runs in that node's driver pod, as k8s-driver-manager does.
  bool is_in_driver_pod = false;
};

/// Follows the name of a flag that was given with node/NAME but selects or taints devices.
inline constexpr std::string_view applies_to_devices_only =
    "applies to devices, not to a node; for all of a node's devices, use: dray taint node/NAME KEY:EFFECT";

/// The nodes among the targets. Refuses a mix of nodes and devices, and nodes with --class, --cel or --selector.
[[nodiscard]] Result<NodeTargets> node_targets_of(const QueryFlags& targets);

/// The same, but a command line without any target means the node of NODE_NAME, if that is set.
[[nodiscard]] Result<NodeTargets> node_targets_or_own_node(const QueryFlags& targets,
                                                           const os::Environment& environment);

}  // namespace dray::cli
