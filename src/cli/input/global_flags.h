#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "cli/input/flag_set.h"
#include "fleet/fleet.h"
#include "kube/client.h"
#include "kube/leader_election.h"
#include "os/environment.h"

namespace dray::cli {

/// The flags that every command takes: how to reach the cluster, and how to identify its devices.
struct GlobalFlags {
  kube::ConfigFlags config;
  kube::ClientOptions client{.user_agent = "dray/" DRAY_VERSION};
  fleet::IdScheme ids;
  /// The controller's Lease, which also tells the other commands whether a controller is running.
  api::ObjectRef lease = kube::LeaseSettings().lease;
  /// From --namespace. Empty for all namespaces, or for the kubeconfig's where a command needs a single one.
  std::optional<std::string> ns;
  bool all_namespaces = false;

  void declare(FlagSet& flags);
  /// Call once the flags are read: adds what the environment sets, and checks the flags against each other.
  [[nodiscard]] Result<> finish(const os::Environment& environment);
};

}  // namespace dray::cli
