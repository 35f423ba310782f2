#pragma once

// Whether a GPU that is held does anything, going by the HealthReport of its node's agent.

#include <cstdint>
#include <span>
#include <string_view>

#include "fleet/device_uses.h"

namespace dray::fleet {

/// Why dray cannot tell whether a held GPU is idle.
enum class ActivityDoubt : std::uint8_t { Forbidden, NoAgent, StaleReport, Unmeasured, NoPod };

/// "no dray-agent reports on the node"
[[nodiscard]] std::string_view text_of(ActivityDoubt doubt);

/// Both members are empty for a GPU that has worked lately, and for a device that is not held or is no GPU.
struct Activity {
  std::optional<Time> idle_since;
  std::optional<ActivityDoubt> doubt;

  [[nodiscard]] bool is_idle_for(Duration duration, Time now) const {
    return idle_since && now - *idle_since >= duration;
  }
};

/// `users` are all the uses of the device.
[[nodiscard]] Activity activity_of(const Fleet& fleet, const Device& device, std::span<const DeviceUse> users,
                                   Time now);

}  // namespace dray::fleet
