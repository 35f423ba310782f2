#pragma once

// The commands in dray's advice name no cluster, so when pasted they act on the kubeconfig's current one.

#include <string_view>

#include "kube/config.h"

namespace dray::cli {

/// Whether a text has advice with a command of dray or kubectl in it.
[[nodiscard]] bool mentions_command(std::string_view text);

/// Whether the command line has a flag that chooses the cluster.
[[nodiscard]] bool chooses_cluster(const kube::ConfigFlags& config);

/// Call after commands were printed: says which flags to add to them, if any.
void note_flags_to_add(const kube::ConfigFlags& config);

}  // namespace dray::cli
