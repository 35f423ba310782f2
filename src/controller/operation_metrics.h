#pragma once

#include "fleet/fleet.h"
#include "telemetry/metrics.h"

namespace dray::controller {

void measure_upgrades(const fleet::Fleet& fleet, telemetry::Metrics& metrics);
void measure_repairs(const fleet::Fleet& fleet, telemetry::Metrics& metrics, Time now);

}  // namespace dray::controller
