#pragma once

// A use is one way in which a pod has a card: a claim, a request to a device plugin, or direct access.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fleet/claim_uses.h"
#include "fleet/fleet.h"

namespace dray::fleet {

enum class UseKind : std::uint8_t {
  Claim,
  /// A claim that reaches the device without occupying it.
  AdminAccess,
  /// A request to a device plugin. Nothing in the cluster says which card the pod was given.
  DevicePlugin,
  /// A request to a device plugin, for which the node's agent reports that kubelet gave the pod this very device.
  PluginDevice,
  /// A request to a device plugin by a pod so new that the node's agent is about to say which devices it has.
  PluginArrival,
  /// A variable, a runtime class or a host path, which the scheduler knows nothing of.
  DirectAccess,
  /// A request for an extended resource that dray does not know, and that may be a GPU.
  UnknownResource,
  /// A GPU of a driver or a resource that the drain's flags leave out.
  LeftOut,
};

/// One pod's use of cards. The claim and the allocation are null unless the use is through a claim that has been read.
struct DeviceUse : ClaimUse {
  UseKind kind = UseKind::Claim;
  /// The device that is, or may be, in use; empty if only the node is known.
  api::DeviceKey device;
  /// "claim train-gpu", "2 nvidia.com/gpu", "runtime class nvidia"
  std::string what;
  /// For direct access: whether the pod names this very card, and does not merely reach all cards.
  bool names_the_card = false;

  [[nodiscard]] const std::string& ns() const { return pod ? pod->meta.ns : claim->meta.ns; }
  [[nodiscard]] bool is_admin_access() const { return kind == UseKind::AdminAccess; }
};

/// The uses of one device through claims.
[[nodiscard]] std::vector<DeviceUse> claim_uses_of(const Fleet& fleet, const api::DeviceKey& device);
/// The uses of one device through claims or, behind a device plugin, as PluginUsage finds them.
[[nodiscard]] std::vector<DeviceUse> uses_of(const Fleet& fleet, const Device& device);

/// The containers that get the device.
[[nodiscard]] std::vector<api::ContainerUse> containers_using(const DeviceUse& use, const Device& device);

/// The other uses, on these devices' nodes, that may be of one of these devices.
[[nodiscard]] std::vector<DeviceUse> unclaimed_uses_of(const Fleet& fleet, std::span<const Device> devices);
/// A pod on the device's node whose variable has the ID of the device or of its card; null if there is none.
[[nodiscard]] const api::Pod* pod_naming_the_card_of(const Fleet& fleet, const Device& device);
/// For some devices of one node: the requests there to the plugins of which none of them is a device.
[[nodiscard]] std::vector<DeviceUse> other_plugins_uses_beside(const Fleet& fleet, std::span<const Device> devices);
/// All uses of a node's devices, including those of pods that are still being bound to it.
[[nodiscard]] std::vector<DeviceUse> uses_on(const Fleet& fleet, const std::string& node,
                                             const api::NodeDrainRules& rules);

/// The uses of the claims that are allocated on a node.
[[nodiscard]] std::vector<ClaimUse> users_on(const Fleet& fleet, const std::string& node);
[[nodiscard]] bool may_have_direct_access(const api::Pod& pod);

}  // namespace dray::fleet
