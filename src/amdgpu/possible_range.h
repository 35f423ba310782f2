#pragma once

// What a sensor can really show. Firmware that has no reading often gives a number such as 511 or 65535 instead.

#include <limits>
#include <optional>

namespace dray::amdgpu {

struct PossibleRange {
  double lowest = 0;
  double highest = std::numeric_limits<double>::max();

  [[nodiscard]] constexpr bool has(double value) const { return lowest <= value && value <= highest; }
  /// The value, or nothing if it is outside the range.
  [[nodiscard]] constexpr std::optional<double> filter(std::optional<double> value) const {
    return value && has(*value) ? value : std::nullopt;
  }
};

inline constexpr PossibleRange possible_percent{.highest = 100};
inline constexpr PossibleRange possible_celsius{.lowest = -60, .highest = 200};
inline constexpr PossibleRange possible_watts{.highest = 10'000};
inline constexpr PossibleRange possible_megahertz{.highest = 20'000};
inline constexpr PossibleRange possible_bytes;

}  // namespace dray::amdgpu
