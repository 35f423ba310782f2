#pragma once

#include <stop_token>

#include "agent/board.h"
#include "agent/options.h"

namespace dray::agent {

/// Until told to stop, stands in for the node's device plugins from each kubelet restart until they are back.
/// docs/restarts.md has the steps and the reasons for them.
void guard_restarts(const Options& options, const std::string& boot_id, Board& board, const std::stop_token& stop);

}  // namespace dray::agent
