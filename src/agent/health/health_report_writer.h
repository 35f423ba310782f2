#pragma once

#include <stop_token>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "agent/usage/idle_tracker.h"
#include "kube/client.h"

namespace dray::agent {

/// What a HealthReport is made from, besides the shared state.
struct ReportSources {
  const HealthMonitor* monitor;
  const Latest<IdleTracker>* idle;
  std::optional<api::AgentEndpoint> endpoint;
};

/// Keeps this node's HealthReport up to date, until told to stop.
void sync_health_report(const Options& options, kube::Client& client, SharedState& shared, ReportSources sources,
                        const std::stop_token& stop);

}  // namespace dray::agent
