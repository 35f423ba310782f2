#pragma once

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "agent/usage/idle_tracker.h"
#include "telemetry/exposition.h"

namespace dray::agent {

/// The sampled cards, followed by the known ones that give no sample now. Those have no readings, but keep their names
/// and partitions, so that it can still be told who holds them.
[[nodiscard]] std::vector<gpu::Card> with_silent_cards(std::vector<gpu::Card> cards, const HealthMonitor& monitor,
                                                       const gpu::HealthRecords& records);

/// What the GPUs do and who holds them, under the same names for every vendor and whatever the counters file says.
void write_usage_metrics(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                         std::span<const gpu::ContainerDevice> container_devices, const IdleTracker& idle, Time now);

}  // namespace dray::agent
