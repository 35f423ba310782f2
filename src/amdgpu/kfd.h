#pragma once

// What KFD, the compute half of the driver, knows of partitions and processes. None of it wakes a card.

#include "amdgpu/sysfs.h"
#include "base/pci_address.h"
#include "gpu/card.h"

namespace dray::amdgpu {

/// A whole card or one partition.
struct KfdNode {
  /// The card's address. For a partition, the function is the partition's number.
  PciAddress location;
  unsigned render_minor = 0;
  std::optional<double> memory_bytes;
  /// Those that hold memory on it; nothing if they cannot be read.
  std::optional<std::vector<gpu::Process>> processes;
  /// "amdgpu_xcp_3"; empty for a card and for its first partition, which are the PCI device itself.
  std::string platform_device;
};

/// In the order of their locations. KFD hides a node from a process that may not open its device file.
[[nodiscard]] std::vector<KfdNode> read_kfd_nodes(const Path& sys);

}  // namespace dray::amdgpu
