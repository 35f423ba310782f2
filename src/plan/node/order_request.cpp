#include "plan/node/order_request.h"

namespace dray::plan {
namespace {

api::OrderedDrain amended_drain(const NodeDrainRequest& request, const api::OrderedDrain& earlier, Time start) {
  api::OrderedDrain drain{.rules = request.rules,
                          .pod_selector = request.pod_selector,
                          .wait_for_jobs = request.wait_for_jobs.value_or(earlier.wait_for_jobs)};
  drain.rules.consent = request.consent.applied_to(earlier.rules.consent);
  drain.since = drain.wait_for_jobs == earlier.wait_for_jobs ? earlier.since : start;
  return drain;
}

}  // namespace

api::NodeOrder order_for(const api::Node& node, const OrderRequest& request, Time now) {
  const Time start = request.start_at.value_or(whole_seconds(now));
  api::NodeOrder order =
      (request.start_at ? api::planned_order_of(node) : api::current_order_of(node)).value_or(api::NodeOrder{});
  order.requested_by = request.user;
  order.start_at = start;
  order.override_limit = order.override_limit || request.override_limit;
  order.held_back.clear();
  if (!request.reason.empty()) order.reason = request.reason;
  if (!request.node_labels.empty()) order.node_labels = request.node_labels;
  if (request.drain)
    order.drain = amended_drain(*request.drain, order.drain.value_or(api::OrderedDrain{.since = start}), start);
  if (order.drain && request.start_at) order.drain->since = start;
  return order;
}

}  // namespace dray::plan
