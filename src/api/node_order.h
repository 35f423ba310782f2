#pragma once

// A cordon or a drain of a node that outlasts the command which asked for it. It is kept in the node's annotations.

#include <optional>
#include <string>

#include "api/core.h"
#include "api/upgrade.h"

namespace dray::api {

struct OrderedDrain {
  NodeDrainRules rules;
  LabelSelector pod_selector;
  /// How long the pods that run to completion may stay, counted from `since`.
  Duration wait_for_jobs{};
  Time since;

  [[nodiscard]] Time deadline() const { return since + wait_for_jobs; }
  /// Whether the two drains are for the same pods. Only then does the consent to one hold for the other.
  [[nodiscard]] bool has_scope_of(const OrderedDrain& other) const {
    return rules.drivers == other.rules.drivers && rules.resources == other.rules.resources &&
           rules.runtime_classes == other.rules.runtime_classes && pod_selector == other.pod_selector;
  }
  bool operator==(const OrderedDrain&) const = default;
};

struct NodeOrder {
  std::string requested_by;
  std::string reason;
  /// When the node is to be cordoned, or was.
  Time start_at;
  /// The drain that the controller carries out; nothing for a cordon alone.
  std::optional<OrderedDrain> drain;
  /// The labels by which the node was chosen; empty if it was named.
  LabelSelector node_labels;
  bool override_limit = false;
  /// The node had been cordoned without dray when the order started.
  bool has_foreign_cordon = false;
  /// When Kubernetes had noted that cordon, which tells it from a later one.
  std::optional<Time> foreign_cordon_since;
  /// The node was also cordoned by its name, so its cordon outlasts that of the nodes with `node_labels`.
  bool has_own_cordon = false;
  /// Why the safety limit holds back a planned order that is due.
  std::string held_back;

  /// The limit guards against a selector that is a mistake, so it does not apply to nodes that a person has named.
  [[nodiscard]] bool is_limited() const { return !node_labels.empty() && !override_limit; }
  [[nodiscard]] std::string_view noun() const { return drain ? "drain" : "cordon"; }
  bool operator==(const NodeOrder&) const = default;
};

/// When Kubernetes put the cordon's taint on the node; nothing if it has not yet.
[[nodiscard]] std::optional<Time> cordon_time_of(const Node& node);

/// The order that has not started yet. Nothing if there is none, or if its annotation cannot be read.
[[nodiscard]] std::optional<NodeOrder> planned_order_of(const Node& node);
/// The order in force. It is void once the cordon that it relied on has been lifted, even if there is a new one.
[[nodiscard]] std::optional<NodeOrder> current_order_of(const Node& node);

/// `key` is keys::planned_order or keys::order.
void set_order(Meta& node, std::string_view key, const NodeOrder& order);

}  // namespace dray::api
