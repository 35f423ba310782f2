#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dray {

/// Where a device is on its node's PCI bus. It is unique only within that node.
struct PciAddress {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  /// Parses the forms of sysfs, NVML, lspci and the kernel's XID messages: 0000:1a:00.0, 00000000:1A:00.0, 1a:00.0 and
  /// PCI:0000:1a:00.
  [[nodiscard]] static std::optional<PciAddress> parse(std::string_view text);
  /// The address in the form of sysfs: 0000:1a:00.0.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const PciAddress&) const = default;
};

}  // namespace dray
