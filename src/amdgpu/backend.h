#pragma once

#include <filesystem>

#include "gpu/backend.h"

namespace dray::amdgpu {

/// The backend for AMD's GPUs. It reads the files of the amdgpu driver under `sys`, and opens no device.
[[nodiscard]] gpu::BackendFactory backend_factory(std::filesystem::path sys);

}  // namespace dray::amdgpu
