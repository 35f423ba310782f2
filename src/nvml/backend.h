#pragma once

#include <string>
#include <vector>

#include "gpu/backend.h"
#include "nvml/sampling.h"

namespace dray::nvml {

/// The backend for NVIDIA's GPUs. It loads NVML from the first of these files that works.
[[nodiscard]] gpu::BackendFactory backend_factory(std::vector<std::string> libraries, Sampling sampling = {});

}  // namespace dray::nvml
