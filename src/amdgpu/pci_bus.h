#pragma once

// Which GPUs a node has. None of this wakes a card.

#include "amdgpu/sysfs.h"
#include "base/pci_address.h"
#include "gpu/card.h"

namespace dray::amdgpu {

/// The cards that the amdgpu driver has, in the order of their addresses. Fails if that driver is not loaded.
[[nodiscard]] Result<std::vector<PciAddress>> list_cards(const Path& sys);

/// Whether the bus has a GPU of this vendor, whichever driver has it.
[[nodiscard]] bool has_gpu_of(gpu::Vendor vendor, const Path& sys);

}  // namespace dray::amdgpu
