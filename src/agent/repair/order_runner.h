#pragma once

#include <stop_token>

#include "agent/health/health_monitor.h"
#include "agent/options.h"

namespace dray::agent {

/// Carries out the RepairOrders on this agent's Node, and puts the answers in the shared state, until told to stop.
/// It does not return while a reset runs.
void carry_out_orders(const Options& options, SharedState& shared, HealthMonitor& monitor, const std::stop_token& stop);

}  // namespace dray::agent
