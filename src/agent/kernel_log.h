#pragma once

#include <stop_token>

#include "agent/monitor.h"

namespace dray::agent {

/// Passes on the XIDs that are logged from now on. NVML misses some of the gravest, and may be hanging by then.
void follow_kernel_log(const std::filesystem::path& log, Board& board, Monitor& monitor, const std::stop_token& stop);

}  // namespace dray::agent
