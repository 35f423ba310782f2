#pragma once

// dray's resource for changing how devices are described. deploy/crds/resourceslicepatches.yaml describes each field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/device_taint.h"

namespace dray::api {

/// The limit on attributes and capacities together, both in one patch and on one device.
inline constexpr std::size_t most_device_entries = 32;

struct PatchSpec {
  /// An empty filter selects every device.
  DeviceSelector filter;
  std::int64_t priority = 0;
  /// An entry without a value removes that attribute from the devices.
  Entries<std::optional<Attribute>> attributes;
  Entries<Quantity> capacity;

  [[nodiscard]] bool empty() const { return attributes.empty() && capacity.empty(); }
  bool operator==(const PatchSpec&) const = default;
};

/// Checks that the name of an attribute or a capacity is a DOMAIN/NAME that Kubernetes allows.
[[nodiscard]] Result<> check_entry_name(std::string_view name);

/// An attribute or a capacity that another patch sets too, and where that other patch wins.
struct Conflict {
  std::string name;
  std::string winner;
  std::size_t devices = 0;
  bool operator==(const Conflict&) const = default;
};

struct PatchStatus : CommonStatus {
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
