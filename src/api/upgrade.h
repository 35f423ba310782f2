#pragma once

// dray's resource for replacing a driver node by node. deploy/crds/driverupgrades.yaml describes each field.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/condition.h"
#include "api/device_taint.h"
#include "api/kind.h"
#include "api/node_operation.h"
#include "base/result.h"

namespace dray::api {

/// Which pods a node's drain evicts, and how. `resources` and `runtime_classes` are patterns that may end in "*"; an
/// empty list stands for the defaults.
struct NodeDrainRules {
  /// The DRA drivers whose pods are evicted; empty for all drivers.
  std::vector<std::string> drivers;
  std::vector<std::string> resources;
  std::vector<std::string> runtime_classes;
  Consent consent;
  /// If this is not set, each pod gets its own grace period.
  std::optional<std::chrono::seconds> grace_period;

  bool operator==(const NodeDrainRules&) const = default;
};

/// A number of nodes, or a share of them.
struct NodeCount {
  std::size_t number = 25;
  bool is_percent = true;

  /// Parses "3" or "25%".
  [[nodiscard]] static Result<NodeCount> parse(std::string_view text);
  /// How many that is out of so many nodes. A percentage is rounded up.
  [[nodiscard]] std::size_t of(std::size_t nodes) const { return is_percent ? ((nodes * number) + 99) / 100 : number; }
  bool operator==(const NodeCount&) const = default;
};

struct StepTimeouts {
  std::chrono::seconds wait_for_pods = std::chrono::hours(24);
  std::chrono::seconds evict = std::chrono::minutes(30);
  std::chrono::seconds pause = std::chrono::minutes(5);
  std::chrono::seconds replace = std::chrono::minutes(20);
  std::chrono::seconds validate = std::chrono::minutes(10);

  bool operator==(const StepTimeouts&) const = default;
};

struct UpgradeSpec {
  ObjectRef daemon_set;
  Labels node_selector;
  /// How many nodes may be upgraded at a time; 0 for no limit.
  std::size_t max_parallel = 1;
  NodeCount max_unavailable;
  NodeDrainRules drain;
  /// Start on a node even if more cards would then be out of service than the controller's limit allows.
  bool override_limit = false;
  /// `wait_for_pods` is a label selector and `expect` a CEL expression. They stay text, since the server also stores
  /// invalid ones.
  std::string wait_for_pods;
  std::string expect;
  /// The node labels through which operands and the DRA plugin are paused. These are patterns, as in NodeDrainRules.
  std::vector<std::string> operand_labels;
  std::vector<std::string> plugin_labels;
  StepTimeouts timeouts;
  std::optional<Time> start_at;
  /// A calendar::Window, which stays text for the same reason; empty for any time.
  std::string window;
  bool paused = false;
  bool aborted = false;
  /// Raising this number makes the controller retry the nodes that have failed.
  std::int64_t attempt = 0;

  bool operator==(const UpgradeSpec&) const = default;
};

/// A node that is being upgraded, and what it waits for.
struct NodeProgress {
  std::string node;
  Step step = Step::Cordon;
  std::optional<Time> since;
  /// How long the node has been in this step, in whole minutes so that the status seldom changes.
  Duration waited{};
  std::string pod;
  std::string budget;
  std::string message;
  bool failed = false;

  bool operator==(const NodeProgress&) const = default;
};

/// In this status, `matched` counts nodes instead of devices.
struct UpgradeStatus : CommonStatus {
  std::size_t up_to_date = 0;
  /// The DaemonSet's current revision, and the revisions that the upgrade set out to replace.
  std::string revision;
  std::optional<std::set<std::string>> previous_revisions;
  /// The nodes that are being upgraded. The controller changes a node only once the stored status lists it here.
  std::vector<NodeProgress> nodes;

  [[nodiscard]] bool is_rollback() const { return previous_revisions && previous_revisions->contains(revision); }
  bool operator==(const UpgradeStatus&) const = default;
};

/// A DriverUpgrade.
struct Upgrade {
  static constexpr Kind kind = Kind::Upgrade;
  Meta meta;
  UpgradeSpec spec;
  UpgradeStatus status;
};

}  // namespace dray::api
