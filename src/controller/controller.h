#pragma once

#include <stop_token>

#include "controller/settings.h"
#include "kube/client.h"

namespace dray::controller {

/// Runs all controllers until told to stop. Fails if the server cannot be reached at the start, or if the lease is
/// lost.
[[nodiscard]] Result<> run(const kube::Config& config, kube::ClientOptions client_options, const Settings& settings,
                           const std::stop_token& stop);

}  // namespace dray::controller
