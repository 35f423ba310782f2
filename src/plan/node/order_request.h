#pragma once

// What `dray cordon` and `dray drain` ask of a whole node.

#include <optional>
#include <string>

#include "api/node_order.h"
#include "plan/drain/request.h"

namespace dray::plan {

struct NodeDrainRequest {
  /// Its consent is not read.
  api::NodeDrainRules rules;
  ConsentRequest consent;
  api::LabelSelector pod_selector;
  std::optional<Duration> wait_for_jobs;
};

struct OrderRequest {
  std::string user;
  std::string reason;
  /// Nothing to start now.
  std::optional<Time> start_at;
  api::LabelSelector node_labels;
  bool override_limit = false;
  /// Nothing for a cordon.
  std::optional<NodeDrainRequest> drain;
};

/// The node's order after this request. A request for later amends the planned order, and any other the order in force.
/// What the request leaves unsaid stays, and so does a deadline unless the request has another duration.
[[nodiscard]] api::NodeOrder order_for(const api::Node& node, const OrderRequest& request, Time now);

}  // namespace dray::plan
