#pragma once

// The resources of resource.k8s.io, in one shape for all served versions.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/kind.h"
#include "api/kubernetes_version.h"
#include "api/labels.h"
#include "api/meta.h"
#include "api/taint.h"
#include "base/quantity.h"

namespace dray::api {

/// The vendor's domain in a driver's name: "nvidia.com" for gpu.nvidia.com.
[[nodiscard]] inline std::string vendor_of(const std::string& driver) { return driver.substr(driver.find('.') + 1); }

struct PoolKey {
  SharedString driver;
  SharedString name;

  [[nodiscard]] std::string text() const { return driver + "/" + name; }
  /// Whether a device plugin hands out the devices. Then `driver` is the resource, and `name` the node. A resource's
  /// name has a slash, which no DRA driver's can have.
  [[nodiscard]] bool is_device_plugin() const { return driver.contains('/'); }
  auto operator<=>(const PoolKey&) const = default;
};

struct DeviceKey {
  PoolKey pool;
  SharedString name;

  /// DRIVER/POOL/DEVICE
  [[nodiscard]] std::string text() const { return pool.text() + "/" + name; }
  /// POOL/DEVICE
  [[nodiscard]] std::string short_text() const { return pool.name + "/" + name; }
  auto operator<=>(const DeviceKey&) const = default;
};

struct Version {
  SharedString text;
  bool operator==(const Version&) const = default;
};

using Scalar = std::variant<SharedString, std::int64_t, bool, Version>;

/// The value of a list attribute. It is never empty, and all of its items have the same type.
struct ScalarList {
  Shared<std::vector<Scalar>> items;
  bool operator==(const ScalarList&) const = default;
};

using Attribute = std::variant<SharedString, std::int64_t, bool, Version, ScalarList, UnknownFields>;

/// An attribute's value for people to read: "80", "H100" or "[a, b]".
[[nodiscard]] std::string text_of(const Attribute& attribute);

/// How much of a capacity one share of a device may take.
struct RequestPolicy {
  /// The amount that a request gets if it does not name this capacity.
  std::optional<Quantity> fallback;
  /// The amounts that are allowed, in ascending order. If it is empty, `min`, `max` and `step` give a range instead.
  std::vector<Quantity> values;
  std::optional<Quantity> min;
  std::optional<Quantity> max;
  std::optional<Quantity> step;
};

/// A capacity or a counter.
struct Amount {
  Quantity value;
  UnknownFields rest;
  ParsedCopy<RequestPolicy> policy;
  bool operator==(const Amount&) const = default;
};

/// The counters that a slice offers, or what a device takes from them.
struct CounterSet {
  SharedString name;
  Entries<Amount> counters;
  UnknownFields rest;
  bool operator==(const CounterSet&) const = default;
};

struct Device {
  SharedString name;
  /// The names are as published: one without a domain belongs to the driver's domain.
  Shared<Entries<Attribute>> attributes;
  Shared<Entries<Amount>> capacity;
  std::vector<Taint> taints;
  Shared<std::vector<CounterSet>> consumes;
  bool shareable = false;  ///< The field allowMultipleAllocations.
  SharedString node;       ///< Set only in a slice with per-device node selection.
  UnknownFields rest;
  ParsedCopy<NodeSelector> nodes;
  bool operator==(const Device&) const = default;
};

/// How a slice says where its devices can be used.
enum class NodeSelection : std::uint8_t {
  NodeName,       ///< spec.nodeName: the only slices that a node's driver and kubelet see.
  OneBySelector,  ///< A node selector that names exactly one node.
  PerDevice,      ///< Each device names its own nodes.
  Other,          ///< All nodes, or any other selector.
};

struct SliceSpec {
  PoolKey pool;
  std::int64_t generation = 0;
  std::int64_t slice_count = 1;
  NodeSelection node_selection = NodeSelection::NodeName;
  SharedString node;  ///< Set if `node_selection` is NodeName or OneBySelector.
  std::vector<Device> devices;
  std::vector<CounterSet> shared_counters;
  UnknownFields pool_unknown_fields;
  UnknownFields rest;
  ParsedCopy<NodeSelector> nodes;  ///< If `node_selection` is Other: the nodes; null for all nodes.

  /// The nodes that can use a device of this slice that is not tied to one node; null for all nodes.
  [[nodiscard]] const NodeSelector* nodes_of(const Device& device) const {
    return (node_selection == NodeSelection::PerDevice ? device.nodes : nodes).value.get();
  }
  bool operator==(const SliceSpec&) const = default;
};

struct Slice {
  static constexpr Kind kind = Kind::Slice;
  Meta meta;
  SliceSpec spec;

  [[nodiscard]] bool is_overlay() const { return meta.made_by_dray() && !meta.annotation(keys::overlay_node).empty(); }
};

struct CelSelector {
  std::string expression;
  bool operator==(const CelSelector&) const = default;
};

/// An exact request, or one alternative of a prioritised one.
struct DeviceRequest {
  std::string name;  ///< "main/sub" for an alternative, as in allocation results.
  std::string device_class;
  std::vector<CelSelector> selectors;
  std::optional<std::int64_t> count;  ///< Nothing if the allocationMode is All.
  bool admin_access = false;
  std::vector<Toleration> tolerations;
  Entries<Quantity> capacity;

  /// The name of the request that this is, or is an alternative of.
  [[nodiscard]] std::string_view main_name() const { return std::string_view(name).substr(0, name.find('/')); }
};

/// A claim's matchAttribute or distinctAttribute constraint.
struct Constraint {
  std::string attribute;
  bool distinct = false;
  /// The names of the requests that the constraint applies to; empty for all requests.
  std::vector<std::string> requests;
};

struct Allocation {
  SharedString request;
  DeviceKey device;
  bool admin_access = false;
  std::vector<Toleration> tolerations;
  /// The allocation is one share of a device that allows several. `consumed` is the capacity that it takes.
  bool is_share = false;
  Entries<Quantity> consumed;
};

struct Consumer {
  SharedString resource;
  SharedString name;
  std::string uid;

  [[nodiscard]] bool is_pod() const { return resource == "pods"; }
};

struct Claim {
  static constexpr Kind kind = Kind::Claim;
  Meta meta;
  Shared<std::vector<DeviceRequest>> requests;
  std::vector<Constraint> constraints;
  std::vector<Allocation> allocations;
  SharedString node;                  ///< Set if the allocation is tied to exactly one node.
  std::optional<NodeSelector> nodes;  ///< Set if it is tied to any other choice of nodes.
  std::vector<Consumer> reserved_for;
  /// When the claim was allocated, if the server recorded that or the controller saw it happen.
  std::optional<Time> allocated_at;
};

struct ClaimTemplate {
  static constexpr Kind kind = Kind::ClaimTemplate;
  Meta meta;
  Shared<std::vector<DeviceRequest>> requests;
  std::vector<Constraint> constraints;
};

struct DeviceClass {
  static constexpr Kind kind = Kind::DeviceClass;
  Meta meta;
  std::vector<CelSelector> selectors;
  std::string extended_resource;
};

/// The criteria for devices that DeviceTaintRules and DeviceTaints have in common. An empty field matches every device.
struct DeviceFilter {
  std::string driver;
  std::string pool;
  std::string device;
  std::string device_class;
  std::vector<CelSelector> selectors;

  [[nodiscard]] bool admits(const PoolKey& key) const {
    return (driver.empty() || driver == key.driver) && (pool.empty() || pool == key.name);
  }
  [[nodiscard]] bool names(const DeviceKey& key) const {
    return admits(key.pool) && (device.empty() || device == key.name);
  }
  [[nodiscard]] bool needs_cel() const { return !device_class.empty() || !selectors.empty(); }
  /// Whether no device behind a device plugin can pass.
  [[nodiscard]] bool is_for_dra() const {
    return needs_cel() || (!driver.empty() && !PoolKey{driver}.is_device_plugin());
  }
  bool operator==(const DeviceFilter&) const = default;
};

/// A DeviceTaintRule. An absent selector reads as an empty one, since the scheduler lets both match every device.
struct Rule {
  static constexpr Kind kind = Kind::Rule;
  Meta meta;
  DeviceFilter selector;
  Taint taint;
  bool has_selector = true;

  /// The taint as it takes effect in a Kubernetes version. From 1.35, a rule without a selector blocks new pods but
  /// evicts none.
  [[nodiscard]] Taint taint_for(std::optional<int> server_minor) const {
    Taint working = taint;
    if (!has_selector && server_minor && !KubernetesVersion(server_minor).rules_evict_without_selector())
      working.effect = std::min(taint.effect, Effect::NoSchedule);
    return working;
  }
  /// The DeviceTaint that dray made this rule for; empty for another party's rule.
  [[nodiscard]] std::string_view made_for() const { return meta.made_by_dray() ? meta.annotation(keys::enforces) : ""; }
};

}  // namespace dray::api
