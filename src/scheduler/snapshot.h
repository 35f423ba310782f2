#pragma once

// The pools and devices of a fleet, as the input of the scheduler's allocator.

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "api/kubernetes_version.h"
#include "fleet/capacity.h"
#include "fleet/view.h"
#include "scheduler/device_matcher.h"

namespace dray::scheduler {

struct PoolInfo {
  api::PoolKey key;
  /// What the allocated devices leave of the pool's shared counters, and what there is when none is allocated.
  fleet::Counters counters;
  fleet::Counters idle_counters;
  bool complete = true;
  /// Empty for a valid pool.
  std::string invalid_reason;

  [[nodiscard]] bool is_invalid() const { return !invalid_reason.empty(); }
  [[nodiscard]] bool is_broken() const { return !complete || is_invalid(); }
};

struct DeviceInfo {
  api::DeviceKey key;
  const api::Device* spec = nullptr;
  const api::Slice* slice = nullptr;
  const PoolInfo* pool = nullptr;
  /// The device's position in Snapshot::devices().
  std::size_t index = 0;
  std::size_t index_in_slice = 0;
  /// The taints that block allocation, each with the effect that the scheduler sees.
  std::vector<fleet::AppliedTaint> taints;
  /// dray's overlay leaves the device out, so no toleration helps.
  bool hidden_by_overlay = false;
  /// The claims that occupy the device, which claims with admin access do not.
  std::vector<fleet::ClaimUse> uses;
  /// Some claim has the device or a share of it.
  bool is_occupied = false;
  /// A claim has the whole device, not just a share.
  bool allocated_whole = false;
  /// Set only for a device that can be shared.
  api::Entries<Quantity> capacity_left;
  /// What the device consumes of its pool's shared counters.
  std::vector<fleet::Counters::Draw> counter_draws;

  /// Empty for a device that is not tied to one node.
  [[nodiscard]] const std::string& node_name() const { return spec->node.empty() ? slice->spec.node : spec->node; }
  /// Whether the device's attributes and capacities pass a class and selectors.
  [[nodiscard]] Result<bool> passes(const fleet::Fleet& fleet, const api::DeviceFilter& filter) const;
  [[nodiscard]] std::vector<const fleet::AppliedTaint*> untolerated_taints(const api::DeviceRequest& request) const;
};

/// The devices and pools that one node can use.
struct NodeDevices {
  std::vector<const DeviceInfo*> devices;
  std::vector<const PoolInfo*> pools;
};

/// Where one node gets its devices from. It is cheap to keep, whereas finding it takes a pass over all node selectors.
struct NodeReach {
  /// Empty for a node that does not exist yet.
  std::string node;
  /// Indexes of the snapshot's groups of devices that are not tied to one node.
  std::vector<std::size_t> groups;
};

/// Points into the fleet, which must not change while the snapshot is used.
class Snapshot {
 public:
  enum class View : std::uint8_t {
    /// What the scheduler sees now: overlays in place of the slices that they outrank, and only the taints in force.
    Current,
    /// What the fleet can offer at best: every DeviceTaint and patch in force, no device allocated, and no pool broken.
    IdleAndEnforced,
  };

  Snapshot(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now, View view = View::Current);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  [[nodiscard]] const fleet::Fleet& fleet() const { return fleet_; }
  [[nodiscard]] api::KubernetesVersion version() const { return version_; }
  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  [[nodiscard]] DeviceMatcher& matcher() const { return matcher_; }
  [[nodiscard]] bool has_shareable_devices() const { return has_shareable_devices_; }

  /// Whether the scheduler passes over a pool as if it were not there.
  [[nodiscard]] bool skips(const PoolInfo& pool) const { return version_.skips_broken_pools() && pool.is_broken(); }

  /// Nodes that have only a name, for input that lacks Node objects: one for each node that a device is tied to, or
  /// a single one if no device is tied to any.
  [[nodiscard]] api::Named<api::Node> placeholder_nodes() const;

  /// Takes a device as allocated from now on, to see what else would fit then. `share` is null for a whole device.
  void occupy(const DeviceInfo& device, const api::Entries<Quantity>* share);

  [[nodiscard]] NodeReach reach_of(const api::Node& node) const;
  /// One entry for each node that does or could exist: the fleet's, those that only slices name, and one for each node
  /// selector that no node matches, as when a node group is scaled to zero.
  [[nodiscard]] std::vector<NodeReach> reach_of_possible_nodes() const;
  [[nodiscard]] NodeDevices devices_in(const NodeReach& reach) const;

 private:
  /// Consecutive devices that are not tied to one node and have the same node selector.
  struct MultiNodeDevices {
    /// Null for all nodes.
    const api::NodeSelector* selector = nullptr;
    std::vector<std::size_t> indexes;
  };

  void add_current_pool(const fleet::Pool& pool, fleet::Viewer& viewer);
  void add_idle_pool(const fleet::Pool& pool, fleet::Viewer& viewer);
  void read_current_state(DeviceInfo& device, PoolInfo& pool, fleet::Viewer& viewer) const;
  PoolInfo& add_pool(const std::string& node, PoolInfo pool);
  DeviceInfo& add_device(const PoolInfo& pool, const api::Slice& slice, const api::Device& spec);
  template <class Predicate>
  [[nodiscard]] NodeReach reach_where(std::string node, Predicate is_reached) const;
  void append_to(NodeDevices& reachable, std::span<const std::size_t> indexes) const;

  const fleet::Fleet& fleet_;
  api::KubernetesVersion version_;
  bool has_shareable_devices_ = false;
  std::deque<PoolInfo> pools_;
  std::vector<DeviceInfo> devices_;
  api::Named<std::vector<std::size_t>> devices_by_node_;
  api::Named<std::vector<const PoolInfo*>> pools_by_node_;
  std::vector<MultiNodeDevices> multi_node_devices_;
  mutable DeviceMatcher matcher_{fleet_, devices_};
};

}  // namespace dray::scheduler
