#include "plan/node/order_request.h"

#include "plan/node/orders.h"

namespace dray::plan {
namespace {

api::OrderedDrain amended_drain(const NodeDrainRequest& request, const api::OrderedDrain& earlier, Time start) {
  api::OrderedDrain drain{.rules = request.rules,
                          .pod_selector = request.pod_selector,
                          .wait_for_jobs = request.wait_for_jobs.value_or(earlier.wait_for_jobs)};
  drain.rules.consent =
      request.consent.applied_to(drain.has_scope_of(earlier) ? earlier.rules.consent : api::Consent{});
  if (!drain.rules.grace_period) drain.rules.grace_period = earlier.rules.grace_period;
  drain.since = drain.wait_for_jobs == earlier.wait_for_jobs ? earlier.since : start;
  return drain;
}

std::optional<api::NodeOrder> order_to_amend(api::Node node, const OrderRequest& request, Time now) {
  if (request.start_at) return api::planned_order_of(node);
  if (request.drain) start_plan_if_due(node, now);
  return api::current_order_of(node);
}

}  // namespace

api::NodeOrder order_for(const api::Node& node, const OrderRequest& request, Time now) {
  const Time start = request.start_at.value_or(whole_seconds(now));
  api::NodeOrder order = order_to_amend(node, request, now).value_or(api::NodeOrder{});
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

Result<> check_against_plan(const api::Node& node, const OrderRequest& request, Time now) {
  const auto planned = api::planned_order_of(node);
  if (!planned || planned->start_at <= now) return {};
  const std::string plan = fmt::format("the {} of node/{} is planned for {}", planned->noun(), node.meta.name,
                                       format_time_from(planned->start_at, now));
  if (request.start_at) {
    if (request.start_at == planned->start_at || request.drain.has_value() == planned->drain.has_value()) return {};
    return fail(Fault::Rejected, "{}, and a node has only one plan; to call that off: dray uncordon node/{} --planned",
                plan, node.meta.name);
  }
  // This is how a person waits for the plan's drain, in the belief that it has started.
  const bool repeats_plan =
      planned->drain && !request.node_labels.empty() && request.node_labels == planned->node_labels;
  const auto current = api::current_order_of(node);
  if (!repeats_plan || !request.drain || request.drain->wait_for_jobs || (current && current->drain)) return {};
  return fail(Fault::Rejected, "{}; to drain it now instead, say how long its jobs get, as in: --wait-for-jobs 0",
              plan);
}

}  // namespace dray::plan
