#pragma once

// The drains that have a start or a deadline, as the reading commands show them.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/node_order.h"
#include "plan/drain/drain.h"

namespace dray::plan {

struct TimedDrain {
  /// The DeviceTaint, or the Node.
  api::ObjectId source;
  /// Nothing if the drain has started.
  std::optional<Time> planned_for;
  Drain drain;
};

/// The drain of a DeviceTaint's cards, going by its stored status. It need not be NoExecute yet, and it is planned as
/// if it were in force. A drain that starts later is planned for the pods of today, with the deadlines of then.
[[nodiscard]] Drain expected_drain(const fleet::Fleet& fleet, const api::DeviceTaint& taint,
                                   const fleet::Selection& selection, Time now);

/// The same for a node's order, which must have a drain.
[[nodiscard]] Drain expected_drain(const fleet::Fleet& fleet, const std::string& node, const api::NodeOrder& order,
                                   Time now);

[[nodiscard]] std::vector<TimedDrain> timed_drains(const fleet::Fleet& fleet, Time now);

struct PodDeadline {
  Time time;
  api::ObjectId source;

  /// "2027-01-09T21:00:00Z (in 3d), for the drain of Node/n1"
  [[nodiscard]] std::string text(Time now) const;
};

using PodDeadlines = std::map<api::ObjectRef, PodDeadline>;

/// By pod: the earliest time at which one of the timed drains makes it leave.
[[nodiscard]] PodDeadlines deadlines_in(const fleet::Fleet& fleet, Time now);

}  // namespace dray::plan
