#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace dray::scheduler {

enum class Cause : std::uint8_t {
  MissingClaim,
  MissingTemplate,
  MissingClass,
  ClaimUnusable,
  NoSlices,
  EmptyClass,
  SelectorFails,
  NoMatch,
  Capacity,
  Count,
  Constraint,
  NoCommonNode,
  BrokenPool,
  Tainted,
  InUse,
  Counters,
  Pinned,
  Node,
  Gated,
  SchedulerBug,
  Unhealthy,
  Quota,
  NotCreated,
  Suspended,
  Gang,
  NotPrepared,
  NotStarted,
  Rejected,
};

/// Scripts read these names in the JSON of `dray why`, so they must not change.
inline constexpr auto cause_names = std::to_array<std::string_view>(
    {"MissingClaim",  "MissingTemplate", "MissingClass", "ClaimUnusable", "NoSlices",   "EmptyClass",
     "SelectorFails", "NoMatch",         "Capacity",     "Count",         "Constraint", "NoCommonNode",
     "BrokenPool",    "Tainted",         "InUse",        "Counters",      "Pinned",     "Node",
     "Gated",         "SchedulerBug",    "Unhealthy",    "Quota",         "NotCreated", "Suspended",
     "Gang",          "NotPrepared",     "NotStarted",   "Rejected"});

[[nodiscard]] inline std::string_view name_of(Cause cause) { return cause_names.at(std::to_underlying(cause)); }

/// One reason why a pod or a claim gets no devices, and what an admin can do about it.
struct Obstacle {
  Cause cause;
  std::string message;
  /// A command that removes the obstacle comes last, after "run: ", so that it can be copied.
  std::string remedy;

  bool operator==(const Obstacle&) const = default;
};

}  // namespace dray::scheduler
