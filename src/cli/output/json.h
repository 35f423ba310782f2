#pragma once

// The JSON and YAML output of the reading commands. Its fields are a public interface.

#include <span>

#include <boost/json/fwd.hpp>

#include "cli/input/snapshot.h"
#include "cli/output/format.h"
#include "fleet/view.h"
#include "plan/drain/eviction_cost.h"

namespace dray::cli {

/// Prints YAML or applies a template if the format says so, and else prints JSON.
void print_json(const boost::json::value& value, Format format);

/// Empty for a pod that is in no Job or gang.
[[nodiscard]] boost::json::object eviction_json(const plan::EvictionCost& cost);

/// Prints a report, with further fields that say what is missing from the snapshot, if anything is.
void print_report(const Snapshot& snapshot, boost::json::object report, Format format);

/// One item of `print_devices_json`.
[[nodiscard]] boost::json::object device_json(const Snapshot& snapshot, const fleet::DeviceView& view);

void print_devices_json(const Snapshot& snapshot, std::span<const fleet::DeviceView> views, Format format);
void print_uses_json(const Snapshot& snapshot, std::span<const fleet::DeviceView> views, Format format);

}  // namespace dray::cli
