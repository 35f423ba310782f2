#pragma once

#include <string>

#include "fleet/view.h"

namespace dray::explain {

/// What lifts a DeviceTaint. It ends in a command.
[[nodiscard]] std::string remedy_for(const api::DeviceTaint& taint);

/// What lifts a taint of any source from a device of this driver on this node.
[[nodiscard]] std::string remedy_for(const fleet::AppliedTaint& applied, const std::string& driver,
                                     const std::string& node);

}  // namespace dray::explain
