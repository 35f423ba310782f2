#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/input/snapshot.h"
#include "cli/top/fleet_usage.h"

namespace dray::cli {

/// Which cards and pods `dray top` shows. IDs and pods are looked for in the readings themselves, since those know more
/// than the cluster does where a device plugin runs without an agent.
class UsageFilter {
 public:
  UsageFilter(const std::vector<std::string>& targets, std::optional<api::LabelSelector> node_labels,
              std::optional<std::string> ns);

  /// Whether only the cluster can tell which cards are meant.
  [[nodiscard]] bool needs_cluster() const { return node_labels_ || !device_names_.empty(); }
  [[nodiscard]] bool selects_pods() const { return ns_ || !pods_.empty(); }
  /// Looks up the nodes and devices that are meant. Returns the nodes that have GPUs, and may have one of those.
  [[nodiscard]] Result<api::Named<GpuNode>> resolve(const Snapshot& snapshot);

  /// Drops the cards that are not meant. Fails if a target is not among the cards, and no silent node explains that.
  [[nodiscard]] Result<> apply(FleetUsage& usage) const;
  [[nodiscard]] bool wants(const api::ObjectRef& pod) const;

 private:
  [[nodiscard]] bool has_targets() const;
  [[nodiscard]] bool may_have_target(const std::string& name, const GpuNode& node, bool knows_pods) const;
  [[nodiscard]] bool is_target(const explain::CardUsage& card) const;
  [[nodiscard]] bool wants(const explain::CardUsage& card) const;
  [[nodiscard]] Result<> check_found(const FleetUsage& usage) const;

  std::optional<api::LabelSelector> node_labels_;
  std::optional<std::string> ns_;
  std::set<std::string> nodes_;
  /// One without a namespace may be in any.
  std::vector<api::ObjectRef> pods_;
  std::vector<std::string> id_prefixes_;
  /// The cards that are named as NODE/PCI-ADDRESS.
  std::set<std::pair<std::string, PciAddress>> slots_;
  /// Such as n1/gpu-3.
  std::vector<std::string> device_names_;
  // Set by `resolve`:
  std::vector<api::DeviceIdentity> devices_;
  std::set<std::string> labelled_nodes_;
  std::set<api::ObjectRef> pods_in_cluster_;
  /// Nodes that are read only to check that a target exists: the namespace is known to hold no GPU there.
  std::set<std::string> nodes_outside_ns_;
};

}  // namespace dray::cli
