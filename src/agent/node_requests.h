#pragma once

#include "api/core.h"
#include "api/node_operation.h"
#include "plan/node/driver_work.h"

namespace dray::agent {

/// What the labels and annotations of its Node ask of an agent, beside the work on its driver.
struct NodeRequests {
  std::optional<api::RepairOrder> order;
  /// Another party is partitioning, resetting or passing through the cards, which no process may then have open.
  bool others_need_cards = false;
  /// How many cards feature discovery has counted; 0 if no label says.
  std::size_t labelled_cards = 0;
};

[[nodiscard]] NodeRequests requests_of(const api::Node& node);

/// Like `plan::driver_work_on`, but Repairing in all steps of a repair, whose drain is no reason to release the driver.
[[nodiscard]] plan::DriverWork driver_work_for_agent(const api::Node& node);

}  // namespace dray::agent
