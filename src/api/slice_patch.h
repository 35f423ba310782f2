#pragma once

// dray's resource for changing how devices are described. deploy/crds/resourceslicepatches.yaml describes each field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/device_taint.h"

namespace dray::api {

/// Attributes and capacities together: in one patch, and on one device.
inline constexpr std::size_t most_device_entries = 32;

struct PatchSpec {
  /// An empty one admits every device.
  DeviceSelector filter;
  std::int64_t priority = 0;
  /// Nothing removes the attribute.
  Entries<std::optional<Attribute>> attributes;
  Entries<Quantity> capacity;

  [[nodiscard]] bool empty() const { return attributes.empty() && capacity.empty(); }
  bool operator==(const PatchSpec&) const = default;
};

/// DOMAIN/NAME, as Kubernetes allows for an attribute or a capacity.
[[nodiscard]] Result<> check_entry_name(std::string_view name);

/// An entry that another patch sets too, and wins.
struct Conflict {
  std::string name;
  std::string winner;
  std::size_t devices = 0;
  bool operator==(const Conflict&) const = default;
};

struct PatchStatus : Report {
  std::vector<Conflict> conflicts;
  bool operator==(const PatchStatus&) const = default;
};

/// A ResourceSlicePatch.
struct Patch {
  static constexpr Kind kind = Kind::Patch;
  Meta meta;
  PatchSpec spec;
  PatchStatus status;
};

}  // namespace dray::api
