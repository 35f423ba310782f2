#pragma once

#include <stop_token>

#include "agent/options.h"
#include "agent/shared_state.h"
#include "agent/usage/idle_tracker.h"

namespace dray::agent {

/// Shows each sample to an IdleTracker and publishes that, until told to stop. A file carries the idle times over a
/// quick restart of the agent.
void track_idle_devices(const Options& options, SharedState& shared, Latest<IdleTracker>& published,
                        const std::stop_token& stop);

}  // namespace dray::agent
