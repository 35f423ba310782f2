#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace dray::explain {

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
};

/// These names are a public interface.
inline constexpr auto cause_names = std::to_array<std::string_view>(
    {"MissingClaim", "MissingTemplate", "MissingClass", "ClaimUnusable", "NoSlices",     "EmptyClass",  "SelectorFails",
     "NoMatch",      "Capacity",        "Count",        "Constraint",    "NoCommonNode", "BrokenPool",  "Tainted",
     "InUse",        "Counters",        "Pinned",       "Node",          "Gated",        "SchedulerBug"});

[[nodiscard]] inline std::string_view name_of(Cause cause) { return cause_names.at(std::to_underlying(cause)); }

struct Obstacle {
  Cause cause;
  std::string message;
  std::string remedy;

  bool operator==(const Obstacle&) const = default;
};

}  // namespace dray::explain
