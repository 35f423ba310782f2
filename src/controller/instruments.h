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

inline constexpr telemetry::Counter repairs_counter{"dray_pool_repairs_total",
                                                    "Restarts of a driver's plugin pod to get a lost pool back."};
inline constexpr telemetry::Counter swept_counter{"dray_rejected_pods_deleted_total",
                                                  "Pods that kubelet had rejected, and that were then deleted."};

/// Sets the gauges that describe the cluster.
void measure(const fleet::Fleet& fleet, const plan::Coverage& coverage,
             const api::Named<std::map<api::Hold, std::size_t>>& holds_by_taint, telemetry::Metrics& metrics);

}  // namespace dray::controller
