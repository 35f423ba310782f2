#pragma once

// Which container has which of a node's devices.

#include <variant>

#include "api/object.h"

namespace dray::gpu {

struct ClaimedDevice {
  std::string claim;
  api::DeviceKey key;
  /// These three are attributes in the device's ResourceSlice, and any of them may be empty.
  std::string uuid;
  std::string parent_uuid;
  std::string profile;

  auto operator<=>(const ClaimedDevice&) const = default;
};

struct PluginDevice {
  std::string resource;
  std::string id;

  auto operator<=>(const PluginDevice&) const = default;
};

/// One device that one container holds, through a DRA claim or a device plugin.
struct ContainerDevice {
  api::ObjectRef pod;
  /// Empty for a claim that no running container mentions.
  std::string container;
  std::variant<ClaimedDevice, PluginDevice> device;
  // Known only through the API server:
  std::string pod_uid;
  api::Labels pod_labels;

  std::strong_ordering operator<=>(const ContainerDevice&) const = default;
};

/// Joins what the API server and kubelet say of one node. Either alone gives part of the answer.
class ContainerDeviceTracker {
 public:
  /// Takes an update to the node's pods or slices, or a claim that was fetched.
  void apply(api::Update update);
  /// Says whether the watch of pods works. While it does not, a pod that only kubelet reports is taken to exist.
  void set_pods_current(bool current) { pods_are_current_ = current; }
  void set_kubelet_report(std::vector<ContainerDevice> report);

  /// The claims that the node's pods name and that are not known yet. Claims cannot be watched by node.
  [[nodiscard]] std::set<api::ObjectRef> claims_to_fetch() const;
  /// The node's pods that have not finished, by UID. Nothing while the watch of pods does not work.
  [[nodiscard]] std::optional<api::Named<api::ObjectRef>> unfinished_pods() const;
  /// Every container's devices, sorted and without repeats. Also forgets the claims that no pod names any more.
  [[nodiscard]] std::vector<ContainerDevice> resolve();

 private:
  void put(api::Object object);
  [[nodiscard]] const api::Claim* claim_of(const api::Pod& pod, const api::PodClaim& use) const;
  void add_claims(const api::Pod& pod, std::set<ContainerDevice>& container_devices) const;
  void add_reported(ContainerDevice container_device, std::set<ContainerDevice>& container_devices) const;
  [[nodiscard]] ClaimedDevice identify(const std::string& claim, const api::DeviceKey& key) const;

  std::map<api::ObjectRef, api::Pod> pods_;
  bool pods_are_current_ = false;
  std::map<api::ObjectRef, api::Claim> claims_;
  /// Each device as it was last published, so that its UUID is still known after kubelet has deleted the slices.
  std::map<api::DeviceKey, ClaimedDevice> devices_;
  std::vector<ContainerDevice> report_;
};

}  // namespace dray::gpu
