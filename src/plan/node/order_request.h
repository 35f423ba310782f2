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
/// A deadline stays unless the request has another duration, and consent stays if the request is for the same pods.
/// A drain that begins now takes over a plan that is due.
[[nodiscard]] api::NodeOrder order_for(const api::Node& node, const OrderRequest& request, Time now);

/// Refuses a request that would change the node's plan, or get ahead of it, without saying so.
[[nodiscard]] Result<> check_against_plan(const api::Node& node, const OrderRequest& request, Time now);

}  // namespace dray::plan
