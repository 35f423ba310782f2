#pragma once

// What an upgrade or a repair records on the node that it works on.

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "api/kind.h"
#include "api/meta.h"

namespace dray::api {

enum class Step : std::uint8_t {
  Cordon,
  // An upgrade's steps, in their order:
  WaitForPods,
  Evict,
  PauseOperands,
  PausePlugin,
  ReplaceDriver,
  Resume,
  Validate,
  // A repair's steps. The first two come before Cordon, and leave the node alone.
  Wait,
  Drain,
  DrainNode,
  Release,
  Reset,
  Reboot,
  Verify,
  Return,
  Uncordon
};
inline constexpr auto step_names = std::to_array<std::string_view>(
    {"Cordon", "WaitForPods", "Evict", "PauseOperands", "PausePlugin", "ReplaceDriver", "Resume", "Validate", "Wait",
     "Drain", "DrainNode", "Release", "Reset", "Reboot", "Verify", "Return", "Uncordon"});
[[nodiscard]] inline std::string_view name_of(Step step) { return step_names.at(std::to_underlying(step)); }

/// A driver and a card model. The safety limit applies to the cards of each such model.
struct CardModel {
  /// For cards behind a device plugin, the vendor's usual resource, such as nvidia.com/gpu.
  SharedString driver;
  /// The model's name; empty if the driver publishes none.
  SharedString name;
  auto operator<=>(const CardModel&) const = default;
};

using CardCounts = std::map<CardModel, std::size_t>;

/// How one reset or reboot has ended.
enum class AttemptResult : std::uint8_t {
  UnderWay,
  Succeeded,
  /// It was tried, and the card is not sound.
  Failed,
  /// Something other than the card was in the way, so a harsher action would not help.
  Abandoned,
};
inline constexpr std::array<std::string_view, 4> attempt_result_names{"UnderWay", "Succeeded", "Failed", "Abandoned"};

/// The part of a record that only a repair has.
struct RepairRecord {
  std::string card;
  /// The index of the attempt in the repair's status, and whether that is a reboot or a reset.
  std::size_t attempt = 0;
  bool reboots = false;
  /// The node's boot when the attempt began.
  std::string boot_id;
  AttemptResult result = AttemptResult::UnderWay;
  std::string message;

  bool operator==(const RepairRecord&) const = default;
};

/// An operation's state for one node, kept in the node's annotation. It is written in the same request as the cordon
/// and the labels, so it is always enough to resume the operation or to undo it.
struct NodeOperationRecord {
  /// The name of the DriverUpgrade or the DeviceRepair.
  std::string owner;
  std::string uid;
  Step step = Step::WaitForPods;
  Time cordoned_at;
  /// When the step began; nothing while the operation is paused.
  std::optional<Time> since;
  /// The labels that are paused, with their former values.
  Labels paused;
  /// The DaemonSets, as NAMESPACE/NAME, whose pods were ready until they were paused.
  std::set<std::string> operands;
  /// The operands whose pods had claims, and so may be unable to start while a card is tainted.
  std::set<std::string> operands_with_claims;
  /// The UIDs of the DRA plugins' pods that started before the new driver was ready, by DaemonSet.
  Labels stale_plugins;
  /// The node's cordon was set without dray, and must outlast the upgrade even if k8s-driver-manager lifts it.
  bool has_foreign_cordon = false;
  /// How many devices the node had before the upgrade, by driver or device-plugin resource.
  Named<std::size_t> devices;
  /// The cards that the node had before. They count as out of service, also while they are not published.
  CardCounts cards;
  /// Why the step has failed, and in which attempt.
  std::string failure;
  std::int64_t attempt = 0;
  std::optional<RepairRecord> repair;

  [[nodiscard]] Kind owner_kind() const { return repair ? Kind::Repair : Kind::Upgrade; }
  bool operator==(const NodeOperationRecord&) const = default;
};

[[nodiscard]] bool has_operation_record(const Meta& node);
/// Nothing if the node has no record. An unreadable record has an empty `owner`.
[[nodiscard]] std::optional<NodeOperationRecord> operation_record_of(const Meta& node);
void set_operation_record(Meta& node, const NodeOperationRecord& record);

/// What the node's record asks of its agent. It names a card and a step, and never a command.
struct RepairOrder {
  /// The same for as long as the agent is to do the same thing once, and never used again.
  std::string id;
  /// Reset, Reboot or Verify.
  Step step = Step::Verify;
  std::string card;
  /// The boot that a Reboot is to end.
  std::string boot_id;

  bool operator==(const RepairOrder&) const = default;
};

/// Nothing in the steps in which the agent has no part.
[[nodiscard]] std::optional<RepairOrder> order_in(const NodeOperationRecord& record);

}  // namespace dray::api
