#pragma once

// The requests that are to be allocated, with their selectors evaluated once for every device.

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "scheduler/snapshot.h"

namespace dray::scheduler {

/// Kubernetes allocates no more devices than this to one claim.
inline constexpr std::size_t most_devices_per_claim = 32;

/// A claim that is not allocated yet, or one that Kubernetes will make from a template or for an extended resource.
struct PendingClaim {
  /// "claim train-gpu"
  std::string label;
  std::vector<api::DeviceRequest> requests;
  std::vector<api::Constraint> constraints;
  /// Set if the claim stands for an extended resource. A node that has it from a device plugin needs no claim.
  std::string extended_resource;
  /// Kubernetes has yet to make the claim from its template.
  bool awaits_creation = false;
  /// Null unless the claim exists.
  const api::Claim* object = nullptr;
};

/// An exact request, or one subrequest of firstAvailable.
struct RequestInfo {
  const PendingClaim* claim = nullptr;
  const api::DeviceRequest* spec = nullptr;
  DeviceMatches devices;
  /// The capacity that the request would consume of each matching device that can be shared.
  std::map<const DeviceInfo*, api::Entries<Quantity>> shares;
  /// The claim's constraints that apply to this request.
  std::vector<const api::Constraint*> constraints;

  [[nodiscard]] DeviceMatch match_of(const DeviceInfo& device) const { return devices.by_index[device.index]; }
  [[nodiscard]] bool matches(const DeviceInfo& device) const { return match_of(device) == DeviceMatch::Matches; }
  [[nodiscard]] bool fails_on(const DeviceInfo& device) const { return match_of(device) == DeviceMatch::SelectorError; }
  [[nodiscard]] bool is_mode_all() const { return !spec->count; }
  /// 1 for allocationMode All, which needs at least one device.
  [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(spec->count.value_or(1)); }
  /// "claim train-gpu, request gpu"
  [[nodiscard]] std::string label() const;
};

/// One request of a claim: a single exact request, or the subrequests of firstAvailable, of which any will do.
using Alternatives = std::vector<RequestInfo>;

/// One entry for each request of each claim. The result points into `claims`.
[[nodiscard]] std::vector<Alternatives> match_requests(std::span<const PendingClaim> claims, const Snapshot& snapshot);

/// "n1/gpu-0: no such key: model"; empty if the request's class and selectors evaluate on the device.
[[nodiscard]] std::string selector_error_on(const RequestInfo& request, const DeviceInfo& device,
                                            const fleet::Fleet& fleet);

/// What the allocator works on for one node: the devices that the node reaches, and the requests to meet there.
struct NodeInfo : NodeDevices {
  const Snapshot* snapshot = nullptr;
  /// Null for a node that may not exist.
  const api::Node* object = nullptr;
  std::vector<const Alternatives*> requests;

  /// Leaves out the requests for extended resources that a device plugin serves on this node.
  [[nodiscard]] static NodeInfo of(const api::Node& node, const Snapshot& snapshot,
                                   std::span<const Alternatives> requests);

  [[nodiscard]] const std::string& name() const { return object->meta.name; }
  [[nodiscard]] api::KubernetesVersion version() const { return snapshot->version(); }

  template <class Predicate>
  [[nodiscard]] bool any_request(Predicate predicate) const {
    return std::ranges::any_of(
        requests, [&](const Alternatives* alternatives) { return std::ranges::any_of(*alternatives, predicate); });
  }
  [[nodiscard]] bool any_request_matches(const DeviceInfo& device) const {
    return any_request([&](const RequestInfo& request) { return request.matches(device); });
  }
  [[nodiscard]] std::size_t count_matching(const RequestInfo& request) const;
};

}  // namespace dray::scheduler
