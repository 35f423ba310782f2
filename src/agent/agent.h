#pragma once

#include <stop_token>

#include "agent/options.h"

namespace dray::agent {

/// Runs until told to stop. Only an address that cannot be listened on ends it sooner.
[[nodiscard]] Result<> run(const Options& options, const std::stop_token& stop);

}  // namespace dray::agent
