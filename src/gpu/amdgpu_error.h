#pragma once

// The errors that the amdgpu driver writes to the kernel log. The driver gives them no numbers.

#include <optional>
#include <string_view>

#include "gpu/fault.h"

namespace dray::gpu {

/// The numbers are dray's own, and health.json stores them.
enum class AmdgpuError : std::uint8_t {
  RingTimeout = 1,
  Reset = 2,
  ResetFailed = 3,
  OffTheBus = 4,
  Uncorrectable = 5,
  TooManyBadPages = 6,
  Overheated = 7,
};

[[nodiscard]] constexpr ErrorCode code_of(AmdgpuError error) {
  return {ErrorScheme::Amdgpu, static_cast<unsigned>(error)};
}

/// `message` is what follows the PCI address and the driver's tags in a line. Nothing if it reports no error.
[[nodiscard]] std::optional<FaultEvent> classify_amdgpu_message(std::string_view message);
[[nodiscard]] bool is_successful_reset(std::string_view message);

/// "reset-failed"
[[nodiscard]] std::string_view amdgpu_error_name(unsigned number);
/// "The driver could not reset the GPU"
[[nodiscard]] std::string_view amdgpu_error_meaning(unsigned number);

}  // namespace dray::gpu
