#pragma once

// The controller's metrics. Their names and labels are a public interface.

#include "plan/coverage.h"
#include "telemetry/metrics.h"

namespace dray::controller {

inline constexpr telemetry::Gauge leader_gauge{"dray_leader", "1 while this replica is the one that acts."};
inline constexpr telemetry::Gauge ready_gauge{"dray_ready", "1 while every watch is up to date."};
inline constexpr telemetry::Counter evictions_counter{"dray_evictions_total",
                                                      "Eviction requests, by result: evicted, deleted or refused."};
inline constexpr telemetry::Counter writes_counter{"dray_writes_total",
                                                   "Other writes, by kind and result: ok or error."};

/// Sets the gauges that describe the cluster.
void measure(const fleet::Fleet& fleet, const plan::Coverage& coverage,
             const api::Named<std::map<api::Hold, std::size_t>>& holds_by_taint, telemetry::Metrics& metrics);

}  // namespace dray::controller
