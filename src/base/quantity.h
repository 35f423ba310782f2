#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray {

/// A quantity as it is written: WHOLE.FRACTION, times 10^exponent, times 1024^binary_steps.
struct QuantityParts {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;
  std::size_t binary_steps = 0;
};

[[nodiscard]] Result<QuantityParts> split_quantity(std::string_view text);

/// A Kubernetes quantity such as 80Gi or 1500m. Compares by value and remembers its spelling.
class Quantity {
 public:
  __extension__ using Nanos = __int128;
  static constexpr Nanos nanos_per_unit = 1'000'000'000;

  /// The value is rounded away from zero to a multiple of 1n. Magnitudes beyond 10^27 count as 10^27.
  [[nodiscard]] static Result<Quantity> parse(std::string_view text);

  /// The quantity of so many billionths. Its text has the largest suffix that keeps it exact.
  [[nodiscard]] static Quantity of(Nanos nanos);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Nanos nanos() const { return nanos_; }

  Quantity operator+(const Quantity& other) const { return of(nanos_ + other.nanos_); }
  Quantity operator-(const Quantity& other) const { return of(nanos_ - other.nanos_); }
  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }
  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }

 private:
  std::string text_ = "0";
  Nanos nanos_ = 0;
};

}  // namespace dray
