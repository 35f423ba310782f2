#pragma once

// cordon, drain and uncordon act either on devices or, for targets of the form node/NAME or "node -l LABELS", on whole
// nodes.

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/input/read_flags.h"
#include "os/environment.h"

namespace dray::cli {

struct NodeTargets {
  /// At most one of the two is not empty.
  std::vector<std::string> names;
  api::LabelSelector labels;
  /// The node comes from NODE_NAME, which means that dray runs in that node's driver pod, as k8s-driver-manager does.
  bool is_in_driver_pod = false;

  /// Whether the command line is about devices instead.
  [[nodiscard]] bool empty() const { return names.empty() && labels.empty(); }
};

/// Follows the name of a flag that was given with node/NAME but selects or taints devices.
inline constexpr std::string_view applies_to_devices_only =
    "applies to devices, not to a node; for all of a node's devices, use: dray taint node/NAME KEY:EFFECT";

/// Follows the name of -o.
inline constexpr std::string_view nodes_have_no_manifest =
    "applies to devices, since a node's cordon is no object of its own; for all the devices of some nodes, use: dray "
    "drain -l LABELS --follow-labels --dry-run -o yaml";

/// The nodes among the targets. Refuses a mix of nodes and devices, and nodes with --class or --cel.
[[nodiscard]] Result<NodeTargets> node_targets_of(const QueryFlags& targets);

/// The same, but a command line without any target means the node of NODE_NAME, if that is set.
[[nodiscard]] Result<NodeTargets> node_targets_or_own_node(const QueryFlags& targets,
                                                           const os::Environment& environment);

}  // namespace dray::cli
