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
#include "plan/taint/edit.h"

namespace dray::cli {

/// --dry-run and --timeout. Returns the handle of --timeout.
FlagHandle declare_write_options(FlagSet& flags, WriteOptions& options);

/// What cordon, drain and taint record on a DeviceTaint.
struct TaintFlags {
  std::string reason;
  std::optional<Time> expires_at;
  bool override_limit = false;
  /// --expires-in and --override-limit, which have no meaning for a node's cordon.
  FlagHandle device_only_flags;

  void declare(FlagSet& flags);
  [[nodiscard]] plan::TaintRequest request_for(api::Taint taint) const;
};

/// The flags that allow a drain to do what it would otherwise refuse. Each is empty unless it is given.
struct ConsentFlags {
  std::optional<bool> force;
  std::optional<bool> delete_empty_dir_data;
  std::optional<bool> ignore_daemon_sets;
  std::optional<bool> ignore_other_holders;

  void declare(FlagSet& flags);
  [[nodiscard]] api::Consent consent() const;
};

/// How the controller is to evict the pods of a device with a NoExecute taint.
struct EvictionFlags {
  ConsentFlags consent_flags;
  std::optional<Duration> ignore_budgets_after;
  FlagHandle ignore_budgets_flag;

  void declare(FlagSet& flags);
  [[nodiscard]] api::EvictionPolicy policy() const;
};

/// Which pods the drain of a node evicts, and how long they get to stop. For `drain node/NAME` and for upgrades.
struct NodeDrainFlags {
  std::optional<std::chrono::seconds> grace_period;
  std::vector<std::string> resources;
  std::vector<std::string> runtime_classes;

  void declare(FlagSet& flags);
  /// `drivers` is the value of --driver: names with commas between them, or empty for all drivers.
  [[nodiscard]] api::NodeDrainRules rules(std::string_view drivers, const api::Consent& consent) const;
};

/// Refuses --namespace, which would suggest that a drain or a taint spares the pods of other namespaces.
[[nodiscard]] Result<> refuse_namespace(const GlobalFlags& global);

}  // namespace dray::cli
