#pragma once

// DeviceRepair, dray's resource for resetting one card or rebooting its node. deploy/crds/devicerepairs.yaml describes
// each field.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/condition.h"
#include "api/device_taint.h"
#include "api/node_operation.h"

namespace dray::api {

enum class RepairAction : std::uint8_t {
  /// What the card's fault calls for, and a reboot if a reset fails.
  Auto,
  Reset,
  Reboot,
};
inline constexpr std::array<std::string_view, 3> repair_action_names{"Auto", "Reset", "Reboot"};
[[nodiscard]] inline std::string_view name_of(RepairAction action) {
  return repair_action_names.at(std::to_underlying(action));
}

struct RepairTimeouts {
  /// The time for jobs to finish is added to both drains' timeouts.
  std::chrono::seconds drain = std::chrono::hours(24);
  std::chrono::seconds drain_node = std::chrono::minutes(30);
  std::chrono::seconds release = std::chrono::minutes(5);
  std::chrono::seconds reset = std::chrono::minutes(10);
  /// kured looks for its file once an hour.
  std::chrono::seconds reboot = std::chrono::minutes(90);
  std::chrono::seconds verify = std::chrono::minutes(30);
  std::chrono::seconds resume = std::chrono::minutes(10);

  bool operator==(const RepairTimeouts&) const = default;
};

/// Each timeout by its name in timeoutSeconds, which is that of its step.
inline constexpr auto repair_timeout_fields =
    std::to_array<std::pair<std::string_view, std::chrono::seconds RepairTimeouts::*>>(
        {{"drain", &RepairTimeouts::drain},
         {"drainNode", &RepairTimeouts::drain_node},
         {"release", &RepairTimeouts::release},
         {"reset", &RepairTimeouts::reset},
         {"reboot", &RepairTimeouts::reboot},
         {"verify", &RepairTimeouts::verify},
         {"return", &RepairTimeouts::resume}});

struct RepairSpec {
  std::string card;
  std::string node;
  RepairAction action = RepairAction::Auto;
  std::string reason;
  EvictionPolicy eviction;
  bool override_limit = false;
  std::optional<Time> start_at;
  /// A calendar::Window. It stays text, since the server also stores invalid ones.
  std::string window;
  /// Patterns for the node labels that pause the operands; empty for the defaults.
  std::vector<std::string> operand_labels;
  RepairTimeouts timeouts;
  /// The controller has started it for a fault, and its --auto-repair says how far it may go.
  bool is_automatic = false;
  bool aborted = false;

  bool operator==(const RepairSpec&) const = default;
};

/// One reset or reboot, with its verification. Each is one node operation.
struct RepairAttempt {
  bool reboots = false;
  /// Whether all the node's GPU pods must leave for it.
  bool drains_node = false;
  Time began;
  AttemptResult result = AttemptResult::UnderWay;
  std::string message;

  [[nodiscard]] std::string_view noun() const { return reboots ? "reboot" : "reset"; }
  bool operator==(const RepairAttempt&) const = default;
};

enum class RepairOutcome : std::uint8_t { Repaired, Failed, NeedsInspection, NeedsReplacement, Aborted };
inline constexpr std::array<std::string_view, 5> repair_outcome_names{"Repaired", "Failed", "NeedsInspection",
                                                                      "NeedsReplacement", "Aborted"};
[[nodiscard]] inline std::string_view name_of(RepairOutcome outcome) {
  return repair_outcome_names.at(std::to_underlying(outcome));
}

struct RepairStatus : CommonStatus {
  Step step = Step::Wait;
  /// When the step began.
  std::optional<Time> since;
  /// What the step waits for, or how the repair has ended.
  std::string message;
  /// When the card's drain first began.
  std::optional<Time> began;
  /// The controller changes the node only once the stored status lists an attempt that is under way.
  std::vector<RepairAttempt> attempts;
  /// Both are set once the repair has ended, and has undone all that it did to the node.
  std::optional<RepairOutcome> outcome;
  std::optional<Time> ended;

  /// Null if no attempt is under way.
  [[nodiscard]] const RepairAttempt* open_attempt() const {
    return !attempts.empty() && attempts.back().result == AttemptResult::UnderWay ? &attempts.back() : nullptr;
  }
  bool operator==(const RepairStatus&) const = default;
};

/// A DeviceRepair.
struct Repair {
  static constexpr Kind kind = Kind::Repair;
  Meta meta;
  RepairSpec spec;
  RepairStatus status;

  /// Whether it has an outcome, or has been aborted.
  [[nodiscard]] bool has_ended() const { return status.outcome || spec.aborted; }
};

}  // namespace dray::api
