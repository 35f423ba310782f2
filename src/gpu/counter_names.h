#pragma once

// The names that DCGM and dcgm-exporter have for readings.

#include <string>
#include <string_view>

#include "gpu/field.h"

namespace dray::gpu {

/// Converts from a field's unit to that of a metric. It has a divisor since 57 * 0.01 is not 0.57.
struct Scale {
  double factor = 1;
  double divisor = 1;

  [[nodiscard]] double operator()(double value) const { return value * factor / divisor; }
};

struct ScaledField {
  AnyField field;
  Scale scale;
};

/// Every name that dray exports, in upper case.
[[nodiscard]] std::map<std::string, ScaledField, std::less<>> exported_names();

/// Why dray does not export a name of DCGM's.
enum class Omission : std::uint8_t {
  /// As far as dray knows, DCGM has no such name.
  Unknown,
  /// It comes from DCGM's own modules, and not from NVML.
  NeedsDcgm,
  NotRead,
};

/// For a name in upper case that `exported_names` lacks.
[[nodiscard]] Omission omission_of(std::string_view name);

}  // namespace dray::gpu
