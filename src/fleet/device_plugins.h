#pragma once

// What Nodes and pods show of the GPUs behind a device plugin. Only a PluginReport shows which pod has which card.

#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "vendors/vendors.h"

namespace dray::fleet {

/// One pod's request for one extended resource that DRA does not serve for it.
struct PluginRequest {
  const api::Pod* pod;
  std::string resource;
  Quantity amount;
  /// Null unless the resource is known to be an accelerator.
  const vendors::Vendor* vendor;

  /// "2 nvidia.com/gpu"
  [[nodiscard]] std::string text() const { return amount.text() + " " + resource; }
  /// How many GPUs, or partitions or shares of one, that is.
  [[nodiscard]] std::size_t gpus() const;
};

[[nodiscard]] std::vector<PluginRequest> plugin_requests_of(const api::Pod& pod);
/// The requests for accelerators by the pods that have not finished on a node; with a vendor, only for its own.
[[nodiscard]] std::vector<PluginRequest> plugin_gpu_requests_on(const Fleet& fleet, const std::string& node,
                                                                const vendors::Vendor* vendor = nullptr);

/// Those of them that only ask for memory or the like, by pods that ask for no device. Such a pod is on some card, and
/// no count shows it. A DaemonSet's pod is taken for a monitor.
[[nodiscard]] std::vector<PluginRequest> uncounted_requests_on(const Fleet& fleet, const std::string& node,
                                                               const vendors::Vendor* vendor);

/// Whether the fleet's devices are all behind device plugins, and nothing suggests that it lacks slices.
[[nodiscard]] bool has_only_device_plugins(const Fleet& fleet);

/// The accelerators that device plugins offer on the node, such as "8 nvidia.com/gpu"; empty if none do. With a vendor,
/// only that vendor's. While a plugin is down the node shows none, so the requests of its pods are used instead.
[[nodiscard]] std::string plugin_offer_of(const Fleet& fleet, const api::Node& node,
                                          const vendors::Vendor* vendor = nullptr);
/// Whether a device plugin on the node hands out cards that this DRA pool may list too.
[[nodiscard]] bool is_offered_twice(const Fleet& fleet, const api::Node& node, const api::PoolKey& pool);
/// The nodes on which a device plugin offers accelerators.
[[nodiscard]] std::vector<const api::Node*> plugin_nodes_of(const Fleet& fleet);
/// Those of them on which no agent names the cards, so that no DeviceTaint selects any.
[[nodiscard]] std::vector<const api::Node*> anonymous_plugin_nodes_of(const Fleet& fleet);

/// The node's cards behind device plugins.
[[nodiscard]] api::CardCounts plugin_cards_on(const Fleet& fleet, const std::string& node);

/// A node's amount of a resource, in whole devices; 0 if it has none.
[[nodiscard]] std::size_t count_in(const api::Entries<Quantity>& amounts, std::string_view resource);

}  // namespace dray::fleet
