#pragma once

#include <functional>
#include <stop_token>

#include "base/result.h"

namespace dray::os {

/// Runs `work` with a stop token that is triggered by SIGINT or SIGTERM. Call it before any other thread starts.
[[nodiscard]] Result<> until_signalled(const std::function<Result<>(const std::stop_token&)>& work);

}  // namespace dray::os
