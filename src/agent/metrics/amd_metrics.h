#pragma once

// The metrics of AMD's cards, under the names, labels and units of AMD's device-metrics-exporter.

#include <span>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "telemetry/exposition.h"

namespace dray::agent {

/// Empty on a node without AMD cards. `cards` may include those of other vendors.
void write_amd_metrics(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                       std::span<const gpu::ContainerDevice> container_devices, const gpu::HealthRecords& health,
                       Time now);

}  // namespace dray::agent
