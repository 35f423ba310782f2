#pragma once

#include <stop_token>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "kube/client.h"

namespace dray::agent {

/// Keeps this node's HealthReport as the monitor and the answer in the shared state have it, until told to stop.
void sync_health_report(const Options& options, kube::Client& client, SharedState& shared, const HealthMonitor& monitor,
                        const std::stop_token& stop);

}  // namespace dray::agent
