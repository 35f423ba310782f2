#pragma once

// The binary table in a card's file gpu_metrics.

#include <string_view>

#include "gpu/amd_readings.h"

namespace dray::amdgpu {

/// The readings that no other file has: energy, the PCIe counters, and those of each memory stack and compute die.
/// It knows revisions 1.1 to 1.9, and gives no reading for any other, or for a table whose size is not its revision's.
[[nodiscard]] gpu::AmdReadings decode_gpu_metrics(std::string_view table);

}  // namespace dray::amdgpu
