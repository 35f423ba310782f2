#pragma once

// Groups of flags for the commands that change the cluster.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/device_taint.h"
#include "api/upgrade.h"
#include "base/result.h"
#include "cli/input/flag_set.h"
#include "cli/input/global_flags.h"
#include "cli/write_options.h"
#include "plan/node/order_request.h"
#include "plan/taint/edit.h"

namespace dray::cli {

/// --dry-run and --timeout. Returns the handle of --timeout.
FlagHandle declare_write_options(FlagSet& flags, WriteOptions& options);

/// -o, with which a dry run prints a manifest.
FlagHandle declare_manifest_format(FlagSet& flags, WriteOptions& options);

void declare_start_time(FlagSet& flags, std::optional<Time>& start_at);

/// What cordon, drain and taint record on a DeviceTaint, or on a node.
struct TaintFlags {
  std::string reason;
  std::optional<Time> start_at;
  std::optional<Duration> expires_in;
  bool override_limit = false;
  bool follows_labels = false;
  /// The flags that have no meaning for a node's cordon.
  FlagHandle device_only_flags;

  void declare(FlagSet& flags);
  [[nodiscard]] plan::TaintRequest request_for(api::Taint taint) const;
  [[nodiscard]] plan::OrderRequest request_for_nodes() const;
};

/// The flags that allow a drain to do what it would otherwise refuse.
void declare_consent(FlagSet& flags, plan::ConsentRequest& consent);

/// How the pods of a drain are evicted.
struct EvictionFlags {
  plan::EvictionRequest request;
  /// The flags that have no meaning for a node's drain.
  FlagHandle device_only_flags;

  void declare(FlagSet& flags);
};

/// Which pods the drain of a node evicts, and how long they get to stop. For `drain node/NAME` and for upgrades.
struct NodeDrainFlags {
  std::optional<std::chrono::seconds> grace_period;
  std::vector<std::string> resources;
  std::vector<std::string> runtime_classes;

  void declare(FlagSet& flags);
  /// `drivers` is the value of --driver: names with commas between them, or empty for all drivers.
  [[nodiscard]] api::NodeDrainRules rules(std::string_view drivers) const;
};

/// Refuses --namespace, which would suggest that a drain or a taint spares the pods of other namespaces.
[[nodiscard]] Result<> refuse_namespace(const GlobalFlags& global);

}  // namespace dray::cli
