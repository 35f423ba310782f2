#pragma once

// The errors that GPU drivers write to the kernel log.

#include <optional>
#include <string>
#include <string_view>

#include "gpu/fault.h"

namespace dray::gpu {

struct LoggedFault {
  /// The card's PCI slot, as `pci_slot_of` gives it.
  std::string slot;
  FaultEvent event;
};

/// The GPU error in a record of /dev/kmsg, with or without its header. Nothing for any other record.
[[nodiscard]] std::optional<LoggedFault> parse_kernel_line(std::string_view line);
/// A form of a PCI address in which the kernel's "0000:3b:00" and NVML's "00000000:3B:00.0" are equal.
[[nodiscard]] std::string pci_slot_of(std::string_view bus_id);

}  // namespace dray::gpu
