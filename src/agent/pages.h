#pragma once

#include "agent/metrics/samplers.h"
#include "agent/usage/idle_tracker.h"
#include "telemetry/server.h"

namespace dray::agent {

/// What the agent serves. The pages only read what other threads have left, all of which must outlive them.
[[nodiscard]] telemetry::Pages pages_of(const Options& options, const SharedState& shared, const HealthMonitor& monitor,
                                        const Samplers& samplers, const Latest<IdleTracker>& idle);

}  // namespace dray::agent
