#pragma once

#include "controller/runtime/manager.h"

namespace dray::controller {

[[nodiscard]] Controllers all_controllers(const Runtime& runtime, const Settings& settings);

}  // namespace dray::controller
