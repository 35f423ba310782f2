#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/lookup.h"

namespace dray::api {

struct Condition {
  std::string type;
  bool holds = false;
  std::string reason;
  std::string message;
  std::optional<Time> since;
  std::int64_t observed_generation = 0;
  bool operator==(const Condition&) const = default;
};

namespace conditions {
inline constexpr std::string_view enforced = "Enforced";
inline constexpr std::string_view drained = "Drained";
inline constexpr std::string_view blocked = "Blocked";
inline constexpr std::string_view complete = "Complete";
/// The one condition that all of dray's resources have: what the spec asks for has been done.
inline constexpr std::string_view ready = "Ready";
/// A Node's condition, true while one of its GPUs has a fault.
inline constexpr std::string_view gpu_unhealthy = "GPUUnhealthy";
/// The condition that says that some devices are not selected, because a class or a CEL expression fails on them.
inline constexpr std::string_view selector_error = "SelectorError";
/// The reason of an Enforced condition that is false only until the controller's writes have gone through.
inline constexpr std::string_view pending = "Pending";
/// The reason of a Drained condition that is false only because the scheduler may not have heard of the taint yet.
inline constexpr std::string_view settling = "Settling";
/// The reason of a taint that is not in force, or an upgrade that does not start, because its startAt has not come.
inline constexpr std::string_view planned = "Planned";
/// The reason of an upgrade that starts on no node until its window opens.
inline constexpr std::string_view outside_window = "OutsideWindow";
/// The reason of the conditions of a taint that would exceed the fleet's limit.
inline constexpr std::string_view over_limit = "OverLimit";
}  // namespace conditions

/// The fields that the statuses of DeviceTaints, ResourceSlicePatches and DriverUpgrades have in common.
struct CommonStatus {
  std::int64_t observed_generation = 0;
  std::vector<Condition> conditions;
  /// How many devices are selected.
  std::size_t matched = 0;

  [[nodiscard]] const Condition* condition(std::string_view type) const {
    return find_by(conditions, type, &Condition::type);
  }
  [[nodiscard]] bool is(std::string_view type) const { return condition(type) && condition(type)->holds; }
  /// Whether a controller has reported on the object's present spec.
  [[nodiscard]] bool describes_current_spec(const Meta& meta) const {
    return !conditions.empty() && observed_generation >= meta.generation;
  }
  bool operator==(const CommonStatus&) const = default;
};

}  // namespace dray::api
