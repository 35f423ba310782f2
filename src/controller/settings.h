#pragma once

#include <optional>

#include "fleet/fleet.h"
#include "kube/leader_election.h"
#include "plan/limit.h"
#include "plan/patch/coverage.h"
#include "plan/recovery/watchdog.h"
#include "plan/repair/auto_repair.h"
#include "telemetry/server.h"

namespace dray::controller {

struct Settings {
  fleet::IdScheme ids;
  plan::Limit limit;
  std::size_t max_overlays = plan::default_max_overlays;
  /// Off to assume that the scheduler has none of the API server's optional features.
  bool trust_feature_gates = true;
  /// Whether to use rules where the cluster has them; nothing to go by what its version does by default.
  std::optional<bool> use_rules;
  bool watches_slices = true;
  plan::WatchdogSettings watchdog;
  plan::AutoRepairSettings auto_repair;
  bool deletes_rejected_pods = false;
  /// Nothing to act without an election.
  std::optional<kube::LeaseSettings> election;
  std::optional<telemetry::ListenAddress> metrics_address;
  /// TLS and passwords for that address; empty for neither.
  std::filesystem::path web_config_file;
};

}  // namespace dray::controller
