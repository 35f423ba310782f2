#pragma once

#include <optional>
#include <span>

#include "cli/output/format.h"
#include "cli/top/fleet_usage.h"
#include "explain/top/usage_rows.h"

namespace dray::cli {

struct UsageView {
  explain::UsageGrouping grouping = explain::UsageGrouping::Card;
  explain::UsageOrder order = explain::UsageOrder::Name;
  ListStyle style;
};

/// Prints the rows, and names the nodes that gave no readings. With a `height`, a table leaves out the rows that would
/// not fit in that many lines.
void print_usage(const FleetUsage& usage, std::span<const explain::UsageRow> rows, const UsageView& view,
                 std::optional<std::size_t> height);

}  // namespace dray::cli
