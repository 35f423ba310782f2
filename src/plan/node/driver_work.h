#pragma once

// What a Node shows of the replacement of its GPU driver, by dray, k8s-driver-manager or gpu-operator.

#include <cstdint>

#include "api/core.h"
#include "api/upgrade.h"

namespace dray::plan {

enum class DriverWork : std::uint8_t {
  None,
  /// The node's pods are leaving.
  Clearing,
  /// The operands are being stopped, or the driver is being swapped.
  Replacing,
  /// The new driver is there, and the node is on its way back into service.
  Returning,
  /// A repair has paused the operands, or reboots the node. The agent lets go of the driver only as its orders require.
  Repairing,
};

[[nodiscard]] DriverWork driver_work_on(const api::Node& node);

/// Whether an upgrade in this step may have started the new driver's pod. k8s-driver-manager runs in that pod, and
/// cordons and uncordons the node by itself.
[[nodiscard]] bool may_have_new_driver(api::Step step);

/// Whether gpu-operator is upgrading the node, or has it queued.
[[nodiscard]] bool is_with_gpu_operator(const api::Node& node);

}  // namespace dray::plan
