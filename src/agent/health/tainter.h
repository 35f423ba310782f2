#pragma once

#include <stop_token>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "kube/client.h"

namespace dray::agent {

/// Keeps a DeviceTaint on each card that has a fault, until told to stop.
/// While all cards are healthy, it sends the API server no requests.
void reconcile_health_taints(const Options& options, kube::Client& client, SharedState& shared, HealthMonitor& monitor,
                             const std::stop_token& stop);

}  // namespace dray::agent
