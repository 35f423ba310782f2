#pragma once

// dray's resource for replacing a driver node by node. deploy/crds/driverupgrades.yaml describes each field.

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/condition.h"
#include "api/device_taint.h"
#include "api/kind.h"
#include "base/result.h"

namespace dray::api {

/// Which pods a node's drain is for, and what it may do to them. A pattern may end in "*"; none stand for the defaults.
struct NodeDrainRules {
  /// Empty for all.
  std::vector<std::string> drivers;
  std::vector<std::string> resources;
  std::vector<std::string> runtime_classes;
  Consent consent;
  /// Nothing for each pod's own.
  std::optional<std::chrono::seconds> grace_period;

  bool operator==(const NodeDrainRules&) const = default;
};

/// A number of nodes, or a share of them.
struct NodeCount {
  std::size_t number = 25;
  bool is_percent = true;

  /// "3" or "25%".
  [[nodiscard]] static Result<NodeCount> parse(std::string_view text);
  /// Rounded up.
  [[nodiscard]] std::size_t of(std::size_t nodes) const { return is_percent ? ((nodes * number) + 99) / 100 : number; }
  bool operator==(const NodeCount&) const = default;
};

/// In the order in which a node goes through them.
enum class Step : std::uint8_t {
  Cordon,
  WaitForPods,
  Evict,
  PauseOperands,
  PausePlugin,
  ReplaceDriver,
  Resume,
  Validate,
  Uncordon
};
inline constexpr std::array<std::string_view, 9> step_names{"Cordon",        "WaitForPods", "Evict",
                                                            "PauseOperands", "PausePlugin", "ReplaceDriver",
                                                            "Resume",        "Validate",    "Uncordon"};
[[nodiscard]] inline std::string_view name_of(Step step) { return step_names.at(std::to_underlying(step)); }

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
  /// 0 for no limit.
  std::size_t max_parallel = 1;
  NodeCount max_unavailable;
  NodeDrainRules drain;
  bool ignore_other_holders = false;
  /// A label selector as kubectl takes it, and a CEL expression. The server stores invalid ones too.
  std::string wait_for_pods;
  std::string expect;
  /// Patterns, as in NodeDrainRules.
  std::vector<std::string> operand_labels;
  std::vector<std::string> plugin_labels;
  StepTimeouts timeouts;
  bool paused = false;
  bool aborted = false;
  /// Raising it has the nodes that have failed tried again.
  std::int64_t attempt = 0;

  bool operator==(const UpgradeSpec&) const = default;
};

/// A node that is being upgraded, and what it waits for.
struct NodeProgress {
  std::string node;
  Step step = Step::Cordon;
  std::optional<Time> since;
  /// In whole minutes, so that it seldom changes.
  Duration waited{};
  std::string pod;
  std::string budget;
  std::string message;
  bool failed = false;

  bool operator==(const NodeProgress&) const = default;
};

/// `matched` counts nodes.
struct UpgradeStatus : Report {
  std::size_t up_to_date = 0;
  /// The DaemonSet's present revision, and those that it was to replace when the upgrade began.
  std::string revision;
  std::optional<std::set<std::string>> previous_revisions;
  /// Nothing is done to a node before the stored status lists it here.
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

/// What an upgrade keeps in a node's annotation. It changes in one write with the cordon and the labels, so that it is
/// all it takes to go on, or to undo them.
struct NodeRecord {
  std::string upgrade;
  std::string uid;
  Step step = Step::WaitForPods;
  Time cordoned_at;
  /// When the step began; nothing while the upgrade is paused.
  std::optional<Time> since;
  /// The labels that are paused, with their former values.
  Labels paused;
  /// The DaemonSets, as NAMESPACE/NAME, whose pods were ready until they were paused.
  std::set<std::string> operands;
  /// How many there were before, by driver or device-plugin resource.
  Named<std::size_t> devices;
  /// Why the step has failed, and in which attempt.
  std::string failure;
  std::int64_t attempt = 0;

  bool operator==(const NodeRecord&) const = default;
};

/// One that cannot be read comes back without the name of an upgrade.
[[nodiscard]] std::optional<NodeRecord> record_of(const Meta& node);
void set_record(Meta& node, const NodeRecord& record);

}  // namespace dray::api
