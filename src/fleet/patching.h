#pragma once

#include <span>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::fleet {

/// What patches did to one device, by their names.
struct AppliedPatches {
  struct Edit {
    std::string name;
    bool is_capacity = false;
    std::string patch;
  };
  struct Loss {
    std::string name;
    std::string patch;
    std::string winner;
  };
  struct Failure {
    std::string patch;
    std::string message;
  };

  /// The patches that were applied, in order of precedence.
  std::vector<std::string> applied;
  std::vector<Edit> edits;
  std::vector<Loss> losses;
  /// The patches that select the device, but would take it past Kubernetes' limit on entries.
  std::vector<std::string> too_large;
  /// The patches whose filter fails on the device.
  std::vector<Failure> failures;

  /// Every patch that is named above.
  [[nodiscard]] std::vector<std::string> involved() const;
};

/// Refuses a patch that Kubernetes would not store in a slice, or whose filter does not compile.
[[nodiscard]] Result<> check(const Fleet& fleet, const api::PatchSpec& spec);

/// The valid patches in order of precedence: the higher priority first, then the older, then by name.
[[nodiscard]] std::vector<const api::Patch*> patches_by_precedence(const Fleet& fleet);

/// Sets the effective values of a pool's devices. Filters see the driver's values, so patches cannot feed each other.
void apply_patches(const Fleet& fleet, std::span<const api::Patch* const> by_precedence, Pool& pool);

/// Whether the slices that the scheduler uses have a device's effective values, or hide it for a taint.
[[nodiscard]] bool patches_in_force(const Pool& pool, const Device& device);

}  // namespace dray::fleet
