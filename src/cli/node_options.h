#pragma once

// Making sense of the command lines that act on nodes.

#include "cli/options.h"

namespace dray::cli {

/// For cordon, drain and uncordon: fills in `nodes` if the targets are nodes, also from k8s-driver-manager's variables.
[[nodiscard]] Result<> take_nodes(Options& options, const kube::Environment& environment);

[[nodiscard]] Result<> take_upgrade(Options& options);

}  // namespace dray::cli
