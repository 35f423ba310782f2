#pragma once

#include <string>

#include "fleet/view.h"

namespace dray::explain {

/// Whether the taint stands for a fault of the card, so that neither lifting nor tolerating it is a remedy.
[[nodiscard]] bool marks_fault(const fleet::AppliedTaint& applied);

/// What lifts a DeviceTaint. It ends in a command, unless the taint stands for a fault.
[[nodiscard]] std::string remedy_for(const api::DeviceTaint& taint);

/// What lifts a taint of any source from a device on this node.
[[nodiscard]] std::string remedy_for(const fleet::AppliedTaint& applied, const api::DeviceKey& device,
                                     const std::string& node);

}  // namespace dray::explain
