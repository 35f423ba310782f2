#pragma once

#include "cli/top/usage_output.h"

namespace dray::cli {

/// The JSON and YAML of `dray top`. Its fields are a public interface.
void print_usage_json(const FleetUsage& usage, std::span<const explain::UsageRow> rows, const UsageView& view);

}  // namespace dray::cli
