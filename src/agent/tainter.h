#pragma once

#include <stop_token>

#include "agent/monitor.h"
#include "agent/options.h"
#include "kube/client.h"

namespace dray::agent {

/// Keeps a DeviceTaint on each card that is ill, until told to stop. While all are well it asks the server nothing.
void keep_taints(const Options& options, kube::Client& client, Board& board, Monitor& monitor,
                 const std::stop_token& stop);

}  // namespace dray::agent
