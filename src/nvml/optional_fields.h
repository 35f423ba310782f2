#pragma once

// The NVML queries that are made only if the counters file asks for their fields.

#include "gpu/card.h"
#include "nvml/library.h"
#include "nvml/sampling.h"

namespace dray::nvml {

/// A query that fails leaves its field out, and says nothing about the card's health.
void add_optional_fields(const Library& library, const Sampling& sampling, Device device, gpu::Card& card);

}  // namespace dray::nvml
