#pragma once

// A node operation cordons one node, takes it through a list of steps, and undoes its edits at the end. Its whole state
// is an api::NodeOperationRecord in an annotation of the node, so each plan starts from what is stored there.

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/write.h"

namespace dray::plan {

/// The resource on whose behalf a node is cordoned. A node has one record, and so at most one owner.
struct OperationOwner {
  std::string name;
  std::string uid;
  api::Kind kind = api::Kind::Upgrade;

  /// "DriverUpgrade/NAME"
  [[nodiscard]] std::string text() const { return api::ObjectId{kind, {.name = name}}.text(); }
  [[nodiscard]] bool owns(const api::Node& node) const;
  /// Why this owner cannot take the node; empty if the node has no record, or this owner's.
  [[nodiscard]] std::string conflict_on(const api::Node& node) const;
};

/// What one run of a step has found.
struct StepResult {
  enum class State : std::uint8_t {
    Done,
    Waiting,
    /// Waiting for a PodDisruptionBudget or a person.
    Blocked,
    /// See OperationStep::on_failure.
    Failed,
  };

  State state = State::Done;
  /// For Done: the step to go on with, if that is not the next in the list.
  std::optional<api::Step> next;
  /// What the step waits for, or why it has failed.
  std::string message;
  /// The pod and the PodDisruptionBudget that the step waits for, as NAMESPACE/NAME.
  std::string pod;
  std::string budget;
  /// Both are dropped if the node has to be edited too, so that the record is stored before anything is done.
  std::vector<api::Write> writes;
  std::vector<api::Eviction> evictions;

  [[nodiscard]] bool is_done() const { return state == State::Done; }

  [[nodiscard]] static StepResult done() { return {}; }
  [[nodiscard]] static StepResult go_to(api::Step step) { return {.next = step}; }
  [[nodiscard]] static StepResult waiting(std::string what) {
    return {.state = State::Waiting, .message = std::move(what)};
  }
  [[nodiscard]] static StepResult blocked(std::string why) {
    return {.state = State::Blocked, .message = std::move(why)};
  }
  [[nodiscard]] static StepResult failed(std::string why) {
    return {.state = State::Failed, .message = std::move(why)};
  }
};

/// A node and its record as they will be stored. Changes to both go into one write.
struct NodeDraft {
  api::Node node;
  api::NodeOperationRecord record;
};

struct OperationStep {
  api::Step name;
  /// Called on every plan while the node is in this step and cordoned, so it must be safe to repeat.
  std::function<StepResult(NodeDraft&)> run;
  /// The step fails if it is not done this long after it began.
  Duration timeout;
  /// Whether to pass over the step when its turn comes. A node that is already in it still runs it.
  bool is_skipped = false;
  /// Whether pausing the operation stops this step and resets its deadline. Other steps run on, since the node must
  /// not be left halfway.
  bool can_pause = false;
  /// Whether a program that the operation has started may cordon and uncordon the node during this step. A cordon
  /// that appears then is not taken for an administrator's.
  bool shares_cordon = false;
  /// The node labels to pause as the step begins; all others are restored. Unset for none.
  std::function<std::set<std::string>(const api::NodeOperationRecord&)> paused_labels;
  /// Takes why the step has failed or timed out, and returns the step to go on with. If it is unset, the node stays
  /// cordoned in this step until the operation's attempt is raised.
  std::function<api::Step(api::NodeOperationRecord&, const std::string&)> on_failure;
};

struct NodeOperation {
  OperationOwner owner;
  /// What messages call the operation, such as "upgrade".
  std::string_view noun;
  bool is_paused = false;
  /// A failed step is tried again once this is higher than it was at the failure.
  std::int64_t attempt = 0;
  /// Why no step may run on the node now; empty if they may. The deadline runs on meanwhile.
  std::string blocker;
  /// Adds to a new record what the steps need to know of the node before it is cordoned. May be unset.
  std::function<void(api::NodeOperationRecord&)> on_start;
  /// In the order in which they run. Step::Cordon comes before them and Step::Uncordon after; neither is listed.
  std::vector<OperationStep> steps;
};

struct NodePlan {
  /// The stored step, and what it waits for.
  api::NodeProgress progress;
  /// Whether the node waits for a PodDisruptionBudget or a person.
  bool is_blocked = false;
  std::vector<api::Write> writes;
  std::vector<api::Eviction> evictions;
};

/// What to do to the node now. A node without a record is started on, and another owner's node is left alone.
[[nodiscard]] NodePlan plan_node_operation(const NodeOperation& operation, const api::Node& node, Time now);

}  // namespace dray::plan
