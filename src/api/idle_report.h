#pragma once

// The part of a HealthReport that says which of a node's held devices do nothing.

#include <set>
#include <string>
#include <vector>

#include "api/dra.h"
#include "base/time.h"

namespace dray::api {

/// A device that pods hold, and on which the agent has seen no work for the report's `delay` or longer.
struct QuietDevice {
  /// Behind a device plugin: the resource, no pool, and the ID that the plugin lists.
  DeviceKey device;
  std::set<std::string> pod_uids;
  Time since;
  /// The device tells nothing of its work, so it may well be busy.
  bool is_unmeasured = false;
  bool operator==(const QuietDevice&) const = default;
};

struct IdleReport {
  /// While it lists an idle device, the agent confirms the report this often.
  static constexpr Duration confirmation_period = std::chrono::minutes(15);
  /// A report that has not been confirmed for this long shows nothing.
  static constexpr Duration lifetime = 2 * confirmation_period;

  Duration delay{};
  Time confirmed_at;
  std::vector<QuietDevice> devices;
  bool operator==(const IdleReport&) const = default;
};

}  // namespace dray::api
