#pragma once

// Takes one sample of a card from its files.

#include <span>

#include "amdgpu/kfd.h"

namespace dray::amdgpu {

enum class Presence : std::uint8_t {
  Awake,
  /// The kernel has powered the card down, and reading a sensor might wake it.
  Asleep,
  /// The driver refuses to read the card for now, as it does during a reset.
  Busy,
  Lost,
};

/// Judges a card that is not asleep by the result of reading a sensor, and by the start of its PCI configuration.
[[nodiscard]] Presence presence_when_awake(const Result<std::string>& sensor, std::string_view pci_header);

/// The card's ID is its PCI address, since AMD's DRA driver and device plugin know it by nothing else.
[[nodiscard]] gpu::Card read_card(const Path& sys, const PciAddress& address, std::span<const KfdNode> nodes);

}  // namespace dray::amdgpu
