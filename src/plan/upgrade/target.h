#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "plan/node/operation.h"
#include "plan/schedule.h"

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
  Schedule schedule;

  /// Fails with Unavailable while the DaemonSet's latest change has no revision yet.
  [[nodiscard]] static Result<UpgradeTarget> of(const fleet::Fleet& fleet, const api::Upgrade& upgrade);

  /// The driver's pod on a node; null if there is none. A pod that is not terminating is preferred.
  [[nodiscard]] const api::Pod* driver_on(const std::string& node) const;
  [[nodiscard]] bool is_current(const api::Pod& driver) const;
  /// Whether the node has a driver's pod of another revision.
  [[nodiscard]] bool is_outdated(const api::Node& node) const;

  /// Whether the DaemonSet would start a driver on the node.
  [[nodiscard]] bool would_run_driver_on(const api::Node& node) const;

  /// Why the driver or an operand would not start again on the node once it is stopped; empty if all would.
  [[nodiscard]] std::string why_pods_cannot_restart(const api::Node& node) const;

  /// The node's labels that pause the operands and, `with_plugin`, the DRA plugin too. Never a label that the driver
  /// needs.
  [[nodiscard]] std::set<std::string> labels_to_pause(const api::Node& node, bool with_plugin) const;

  /// The DaemonSets whose pods leave the node when those labels are paused.
  [[nodiscard]] std::set<api::ObjectRef> paused_by(const api::Node& node, bool with_plugin) const;

  /// The node's pods that dray recognises as DRA plugins, and that no label pauses.
  [[nodiscard]] std::vector<const api::Pod*> standalone_plugins_on(const api::Node& node) const;

  /// The node's pools whose driver has a plugin that dray recognises.
  [[nodiscard]] std::vector<const fleet::Pool*> pools_of_known_plugins(const api::Node& node) const;

  /// The node's devices in complete pools of the drivers that the upgrade is about.
  [[nodiscard]] std::vector<const fleet::Device*> devices_on(const api::Node& node) const;
};

[[nodiscard]] inline OperationOwner as_operation_owner(const api::Upgrade& upgrade) {
  return {upgrade.meta.name, upgrade.meta.uid};
}

[[nodiscard]] std::string_view revision_of(const api::Meta& meta);

}  // namespace dray::plan
