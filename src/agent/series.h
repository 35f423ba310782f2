#pragma once

// The label sets under which cards, instances and pods appear.

#include <span>

#include "agent/options.h"
#include "gpu/locate.h"
#include "telemetry/exposition.h"

namespace dray::agent {

/// As dcgm-exporter has them, up to the host's name.
[[nodiscard]] telemetry::Labels hardware_labels(const Options& options, const gpu::Location& location);
[[nodiscard]] telemetry::Labels pod_labels(const Options& options, const api::ObjectRef& pod);
void add_hostname(const Options& options, telemetry::Labels& labels);

/// All of a DCGM metric's labels. A device that is not in use has no tenancy.
[[nodiscard]] std::string series_of(const Options& options, const gpu::Location& location, const gpu::Tenancy* tenancy);

/// An instance has its card's clocks, temperatures and so on.
[[nodiscard]] const double* reading_at(const gpu::Location& location, gpu::Field field);

}  // namespace dray::agent
