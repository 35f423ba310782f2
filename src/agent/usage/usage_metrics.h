#pragma once

#include "agent/options.h"
#include "agent/usage/idle_tracker.h"

namespace dray::agent {

/// What the GPUs do and who holds them, under the same names for every vendor and whatever the counters file says.
[[nodiscard]] std::string render_usage_metrics(const Options& options, std::span<const gpu::Card> cards,
                                               std::span<const gpu::ContainerDevice> container_devices,
                                               const IdleTracker& idle, Time now);

}  // namespace dray::agent
