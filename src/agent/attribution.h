#pragma once

#include <stop_token>

#include "agent/board.h"
#include "agent/options.h"
#include "kube/client.h"

namespace dray::agent {

/// Keeps the board's tenancies and node up to date until told to stop. Without a client it asks only kubelet.
void attribute(const Options& options, kube::Client* client, Board& board, const std::stop_token& stop);

}  // namespace dray::agent
