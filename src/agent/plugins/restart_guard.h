#pragma once

#include <stop_token>

#include "agent/options.h"
#include "agent/shared_state.h"

namespace dray::agent {

/// Stands in for the node's device plugins from each kubelet restart until they are back. Runs until told to stop.
/// docs/restarts.md has the steps and the reasons for them.
void guard_restarts(const Options& options, const std::string& boot_id, SharedState& shared,
                    const std::stop_token& stop);

}  // namespace dray::agent
