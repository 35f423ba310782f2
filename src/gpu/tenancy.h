#pragma once

// Which container has which of a node's devices.

#include <variant>

#include "api/object.h"

namespace dray::gpu {

struct ClaimedDevice {
  std::string claim;
  api::DeviceKey key;
  /// From its slice; any may be empty.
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

struct Tenancy {
  api::ObjectRef pod;
  /// Empty for a claim that no running container mentions.
  std::string container;
  std::variant<ClaimedDevice, PluginDevice> device;
  // Known only through the API server:
  std::string pod_uid;
  api::Labels pod_labels;

  std::strong_ordering operator<=>(const Tenancy&) const = default;
};

/// Joins what the API server and kubelet say of one node. Either alone gives part of the answer.
class TenancyBook {
 public:
  /// Of the node's pods and slices, and of single claims.
  void apply(api::Update update);
  /// While they are not, a pod that only kubelet knows is believed in.
  void set_pods_current(bool current) { pods_are_current_ = current; }
  void set_kubelet_report(std::vector<Tenancy> report);

  /// Claims cannot be watched by node, so each must be fetched.
  [[nodiscard]] std::set<api::ObjectRef> wanted_claims() const;
  /// Each once, in order. Also forgets what nothing refers to any more.
  [[nodiscard]] std::vector<Tenancy> settle();

 private:
  void put(api::Object object);
  [[nodiscard]] const api::Claim* claim_of(const api::Pod& pod, const api::PodClaim& use) const;
  void add_claims(const api::Pod& pod, std::set<Tenancy>& tenancies) const;
  void add_reported(Tenancy tenancy, std::set<Tenancy>& tenancies) const;
  [[nodiscard]] ClaimedDevice identify(const std::string& claim, const api::DeviceKey& key) const;

  std::map<api::ObjectRef, api::Pod> pods_;
  bool pods_are_current_ = false;
  std::map<api::ObjectRef, api::Claim> claims_;
  /// As last published, so that it outlasts a wipe of the slices.
  std::map<api::DeviceKey, ClaimedDevice> devices_;
  std::vector<Tenancy> report_;
};

}  // namespace dray::gpu
