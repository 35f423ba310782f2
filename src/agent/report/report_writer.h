#pragma once

#include <stop_token>

#include "agent/options.h"
#include "agent/shared_state.h"
#include "kube/client.h"

namespace dray::agent {

/// Watches this node's PluginReport, creates it if the node needs one, and writes its status whenever that differs from
/// the one in the shared state. When told to stop, it records that in the status.
void sync_plugin_report(const Options& options, kube::Client& client, SharedState& shared, const std::stop_token& stop);

}  // namespace dray::agent
