#pragma once

#include <span>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "telemetry/exposition.h"

namespace dray::agent {

/// Writes dray's own metrics of power, health and pods. Metric names and labels are a public interface.
void write_card_metrics(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                        std::span<const gpu::ContainerDevice> container_devices, const HealthSnapshot& health,
                        Time now);

}  // namespace dray::agent
