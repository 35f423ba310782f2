#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "fleet/view.h"

namespace dray::explain {

/// Why a device takes no new pods, other than for being in use, and since when.
struct Outage {
  /// The time of the earliest cause that records one; nothing if none does.
  std::optional<Time> since;
  /// Each cause, separated by "; ".
  std::string reason;
};

/// Nothing for a device that is in service, or whose state is unknown and that nothing is known to keep out.
[[nodiscard]] std::optional<Outage> outage_of(const fleet::Fleet& fleet, const fleet::DeviceView& view);

}  // namespace dray::explain
