#pragma once

// The table of `dray get`.

#include "cli/output/console.h"
#include "fleet/view.h"

namespace dray::cli {

inline constexpr std::size_t state_column = 4;

[[nodiscard]] Row device_header(bool wide);
[[nodiscard]] Row device_row(const fleet::DeviceView& view, bool wide);

}  // namespace dray::cli
