#pragma once

#include <stop_token>

#include "agent/options.h"
#include "agent/shared_state.h"

namespace dray::agent {

/// Follows the node's device plugins until told to stop: reports their devices, withholds the cards that are cordoned,
/// and guards kubelet's restarts, as far as the options call for each.
void tend_device_plugins(const Options& options, const std::string& boot_id, SharedState& shared,
                         const std::stop_token& stop);

/// Forgets which cards were to be withheld, and returns once every resource is its plugin's again.
[[nodiscard]] Result<> hand_back_resources(Options options, const std::string& boot_id, SharedState& shared,
                                           const std::stop_token& stop);

}  // namespace dray::agent
