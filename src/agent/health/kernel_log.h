#pragma once

#include <stop_token>

#include "agent/health/health_monitor.h"
#include "agent/options.h"

namespace dray::agent {

/// Passes the GPU errors in the kernel's log to the monitor, until told to stop.
/// The backend misses some of the gravest errors, and may be hanging by the time they occur.
void follow_kernel_log(const Options& options, SharedState& shared, HealthMonitor& monitor,
                       const std::stop_token& stop);

}  // namespace dray::agent
