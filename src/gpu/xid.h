#pragma once

// The error codes of NVIDIA's driver.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dray::gpu {

using Xid = unsigned;

inline constexpr Xid contained_ecc_xid = 94;

enum class XidClass : std::uint8_t {
  /// An application's fault, or news that needs no action.
  Harmless,
  /// NVML's recovery action decides where there is one. Elsewhere it counts as a fault that passes by itself.
  Suspect,
  /// A fault that lasts until the card is reset.
  Fatal,
};

[[nodiscard]] XidClass class_of(Xid xid);
/// A few words.
[[nodiscard]] std::string_view meaning_of(Xid xid);

struct LoggedXid {
  /// As `slot_of` gives it.
  std::string slot;
  Xid xid = 0;
};

/// From a record of /dev/kmsg, with or without its header.
[[nodiscard]] std::optional<LoggedXid> parse_kernel_line(std::string_view line);
/// What the kernel's "0000:3b:00" and NVML's "00000000:3B:00.0" have in common.
[[nodiscard]] std::string slot_of(std::string_view bus_id);

}  // namespace dray::gpu
