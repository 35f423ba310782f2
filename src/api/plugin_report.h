#pragma once

// PluginReport: a node's GPUs behind device plugins, as its agent sees them, and the cards that the agent is to
// withhold. deploy/crds/pluginreports.yaml describes each field.

#include "api/kind.h"
#include "api/meta.h"
#include "base/pci_address.h"

namespace dray::api {

/// The controller's order to list all of a card's devices as unhealthy.
struct WithheldCard {
  std::string id;
  /// The DeviceTaints that call for it, sorted.
  std::vector<std::string> taints;
  Time since;
  bool operator==(const WithheldCard&) const = default;
};

struct PluginReportSpec {
  std::vector<WithheldCard> withhold;
  bool operator==(const PluginReportSpec&) const = default;
};

/// A physical card. All but its ID is empty unless the vendor's library or the ID itself tells.
struct PluginCard {
  std::string id;
  std::optional<std::int64_t> index;
  std::optional<PciAddress> pci_address;
  std::string serial;
  std::string model;
  bool operator==(const PluginCard&) const = default;
};

/// A container that kubelet has given a device. Kubelet keeps the record for a while after the pod has ended.
struct PluginHolder {
  std::string pod_uid;
  std::string container;
  auto operator<=>(const PluginHolder&) const = default;
};

/// One entry of a device plugin's list: a whole card, a partition, or one replica of either.
struct PluginDevice {
  std::string resource;
  /// The ID as the plugin lists it.
  std::string id;
  /// For a replica: the ID of the card or the partition that it is a share of.
  std::string replica_of;
  /// The ID of its PluginCard.
  std::string card;
  /// What the plugin itself says of the device, whether or not it is withheld.
  bool healthy = true;
  /// Kubelet has accepted a list from the agent in which the device is unhealthy.
  bool withheld = false;
  std::vector<PluginHolder> holders;

  /// Whether kubelet counts the device as allocatable.
  [[nodiscard]] bool is_offered() const { return healthy && !withheld; }
  bool operator==(const PluginDevice&) const = default;
};

struct PluginReportStatus {
  /// The generation of the spec that the agent has last acted on.
  std::int64_t observed_generation = 0;
  /// The agent's pod; empty for an agent that runs outside Kubernetes.
  ObjectRef agent_pod;
  std::string agent_pod_uid;
  /// When the agent shut down; nothing while it runs, or if it was killed.
  std::optional<Time> stopped_at;
  /// Why the agent cannot withhold a card, such as "it runs with --plugin-cordons=false"; empty if it can.
  std::string cannot_withhold;
  std::vector<PluginCard> cards;
  std::vector<PluginDevice> devices;
  bool operator==(const PluginReportStatus&) const = default;
};

/// It has the name of its node. The agent creates it and writes its status, and the controller writes its spec.
struct PluginReport {
  static constexpr Kind kind = Kind::PluginReport;
  Meta meta;
  PluginReportSpec spec;
  PluginReportStatus status;
};

}  // namespace dray::api
