#pragma once

#include <optional>
#include <set>
#include <string>

#include "fleet/fleet.h"

namespace dray::plan {

/// A DriverUpgrade that is valid, with what it refers to.
struct UpgradeTarget {
  const fleet::Fleet& fleet;
  const api::Upgrade& upgrade;
  const api::DaemonSet& daemon_set;
  /// The hash of the DaemonSet's present template.
  std::string revision;
  std::optional<api::LabelSelector> awaited_pods;
  std::optional<fleet::Expression> expectation;

  /// Fails with Unavailable while the DaemonSet's latest change has no revision yet.
  [[nodiscard]] static Result<UpgradeTarget> of(const fleet::Fleet& fleet, const api::Upgrade& upgrade);

  /// Null if the node has none. One that is not terminating comes first.
  [[nodiscard]] const api::Pod* driver_on(const std::string& node) const;
  [[nodiscard]] bool is_current(const api::Pod& driver) const;

  /// Whether the DaemonSet would start a driver on the node.
  [[nodiscard]] bool is_meant_for(const api::Node& node) const;

  /// Why the driver or an operand, once stopped there, would not come back; empty if all would.
  [[nodiscard]] std::string why_no_return(const api::Node& node) const;

  /// The node's labels that pause the operands, and with `plugin` the DRA plugin too. Never one that the driver needs.
  [[nodiscard]] std::set<std::string> labels_to_pause(const api::Node& node, bool plugin) const;

  /// The DaemonSets whose pods those take off the node.
  [[nodiscard]] std::set<api::ObjectRef> paused_by(const api::Node& node, bool plugin) const;
};

[[nodiscard]] std::string_view revision_of(const api::Meta& meta);

}  // namespace dray::plan
