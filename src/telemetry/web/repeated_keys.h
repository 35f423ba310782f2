#pragma once

#include <string_view>

#include "base/result.h"

namespace dray::telemetry::web {

/// Fails if a mapping of the YAML text has a key twice. `api::parse_yaml` keeps the last, as kubectl does, and in a web
/// configuration the first may be the one that protects. Text that is not YAML is left for that parser to report.
[[nodiscard]] Result<> refuse_repeated_keys(std::string_view yaml);

}  // namespace dray::telemetry::web
