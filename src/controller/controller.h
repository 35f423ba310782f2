#pragma once

#include <optional>
#include <stop_token>

#include "fleet/fleet.h"
#include "kube/client.h"
#include "kube/election.h"
#include "plan/limit.h"
#include "plan/patch_coverage.h"
#include "plan/watchdog.h"
#include "telemetry/server.h"

namespace dray::controller {

struct Settings {
  fleet::IdScheme ids;
  plan::Limit limit;
  std::size_t max_overlays = plan::default_max_overlays;
  /// Off to assume that the scheduler has none of the API server's optional features.
  bool trust_feature_gates = true;
  /// Off to use overlays even where the cluster has rules.
  bool use_rules = true;
  bool watches_slices = true;
  plan::WatchdogRules watchdog;
  bool deletes_rejected_pods = false;
  /// Nothing to act without an election.
  std::optional<kube::LeaseSettings> election;
  std::optional<telemetry::ListenAddress> metrics_address;
};

/// Runs until told to stop. Fails if the server cannot be reached at the start, or if the lease is lost.
[[nodiscard]] Result<> run(const kube::Config& config, kube::ClientOptions client_options, const Settings& settings,
                           const std::stop_token& stop);

}  // namespace dray::controller
