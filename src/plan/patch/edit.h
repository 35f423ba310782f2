#pragma once

// What `dray patch` decides.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/write.h"
#include "fleet/fleet.h"

namespace dray::plan {

/// DOMAIN/NAME[:TYPE]=VALUE
struct Assignment {
  enum class Type : std::uint8_t { String, Int, Bool, Version, Capacity };
  static constexpr std::array<std::string_view, 5> type_names{"string", "int", "bool", "version", "capacity"};

  [[nodiscard]] static Result<Assignment> parse(std::string_view text);

  std::string name;
  /// Nothing to take the type that the name already has, or else the one that the value looks like.
  std::optional<Type> type;
  std::string value;
};

struct PatchRequest {
  std::vector<Assignment> set;
  /// Attributes to hide from the scheduler.
  std::vector<std::string> hide;
  /// Entries to take out of the patch, so that the driver's values show again.
  std::vector<std::string> unset;
  std::optional<std::int64_t> priority;
  std::string reason;
  std::string user;
};

struct PatchEdit {
  /// The patch as it will be stored. Its spec is empty if the patch is removed, or never existed.
  api::Patch patch;
  /// Nothing if there is nothing to change.
  std::optional<api::Write> write;
};

/// Changes, makes or removes the patch that the command line keeps for this filter. `devices` are the target's.
[[nodiscard]] Result<PatchEdit> plan_patch_edit(const fleet::Fleet& fleet, api::DeviceSelector filter,
                                                std::span<const fleet::Device> devices, const PatchRequest& request,
                                                Time now);

}  // namespace dray::plan
