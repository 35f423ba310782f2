#pragma once

// The label sets under which cards, instances and pods appear.

#include <span>

#include "agent/options.h"
#include "gpu/locate.h"
#include "telemetry/exposition.h"

namespace dray::agent {

/// The labels that identify a card or a MIG instance and its host, in dcgm-exporter's order.
[[nodiscard]] telemetry::Labels hardware_labels(const Options& options, const gpu::Location& location);
[[nodiscard]] telemetry::Labels pod_labels(const Options& options, const api::ObjectRef& pod);
void add_hostname(const Options& options, telemetry::Labels& labels);

/// All of a DCGM metric's labels. `container_device` is null for a device that is not in use.
[[nodiscard]] std::string dcgm_labels(const Options& options, const gpu::Location& location,
                                      const gpu::ContainerDevice* container_device);

/// Whether a sample is recent enough to export. An older one would draw a flat line where nothing is known.
[[nodiscard]] bool is_fresh(const Options& options, const gpu::Card& card, Time now);

/// A reading of a card or a MIG instance; null if it has none. An instance shows its card's clocks, power and so on.
[[nodiscard]] const double* reading_at(const gpu::Location& location, gpu::Field field);

}  // namespace dray::agent
