#pragma once

// The series of NVIDIA's cards under dcgm-exporter's names.

#include <span>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "telemetry/exposition.h"

namespace dray::agent {

/// Writes each metric of the counters file. A card that has no recent sample keeps only the series of its XIDs.
void write_dcgm_series(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                       std::span<const gpu::ContainerDevice> container_devices, const HealthSnapshot& health, Time now);

}  // namespace dray::agent
