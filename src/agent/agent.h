#pragma once

#include <stop_token>

#include "agent/options.h"

namespace dray::agent {

/// Runs the agent until told to stop. It fails only if it cannot listen on its address, or --hand-back cannot finish.
[[nodiscard]] Result<> run(const Options& options, const std::stop_token& stop);

}  // namespace dray::agent
