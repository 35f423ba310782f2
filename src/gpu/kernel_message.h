#pragma once

// The errors that GPU drivers write to the kernel log.

#include <optional>
#include <string>
#include <string_view>

#include "gpu/card.h"
#include "gpu/fault.h"

namespace dray::gpu {

struct LoggedFault {
  /// The PCI slot of the card or the NVSwitch, as `pci_slot_of` gives it.
  std::string slot;
  /// Nothing if the driver could not initialise the card, for which it has no number.
  std::optional<FaultEvent> event;
  Vendor vendor = Vendor::Nvidia;
  /// The ID of an AMD card. The slot does not tell the virtual functions of one card apart.
  std::string card;
  /// For AMD: the number of the record, which rises throughout a boot. It is 0 for a line without a header.
  std::uint64_t sequence = 0;

  /// What follows "the kernel reports".
  [[nodiscard]] std::string text() const;
};

/// The GPU error in a record of /dev/kmsg, with or without its header. Nothing for any other record.
[[nodiscard]] std::optional<LoggedFault> parse_kernel_line(std::string_view line);
/// The ID of the AMD card that a record says has been reset with success. Nothing for any other record.
[[nodiscard]] std::optional<std::string> parse_successful_reset(std::string_view line);
/// A form of a PCI address in which the kernel's "0000:3b:00" and NVML's "00000000:3B:00.0" are equal.
[[nodiscard]] std::string pci_slot_of(std::string_view bus_id);

}  // namespace dray::gpu
