#pragma once

#include <stop_token>

#include "agent/options.h"
#include "agent/shared_state.h"
#include "kube/client.h"

namespace dray::agent {

/// Keeps the shared state's container devices and Node up to date until told to stop.
/// Without a client it asks only kubelet.
void track_container_devices(const Options& options, kube::Client* client, SharedState& shared,
                             const std::stop_token& stop);

}  // namespace dray::agent
