#include "cli/cluster/node_drainer.h"

#include <algorithm>

#include "base/lookup.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/pod_notices.h"
#include "cli/output/console.h"
#include "kube/write.h"
#include "plan/drain/arrivals.h"
#include "plan/drain/timed_drains.h"
#include "plan/node/orders.h"

namespace dray::cli {
namespace {

bool evicts_from_a_job(const plan::Drain& drain) {
  return !drain.evictions.empty() && std::ranges::any_of(drain.holders, [](const plan::Holder& holder) {
    return holder.hold == api::HoldReason::Evicting && holder.cost.outcome == plan::JobOutcome::UsesRetry;
  });
}

bool has_recorded_drain(api::Node node) {
  plan::start_plan_if_due(node, os::now());
  const auto order = api::current_order_of(node);
  return order && order->drain;
}

}  // namespace

void warn_of_bystanders(const plan::Drain& drain) {
  for (const plan::Holder& holder : drain.bystanders) warn("will still hold the driver: " + holder.line());
}

NodeDrainer::NodeDrainer(const Cluster& cluster, const api::Node& node, const NodeCommand& command)
    : cluster_(cluster),
      reader_(cluster, node.meta.name, command.nodes),
      order_(plan::order_for(node, command.request, os::now())),
      scope_(plan::drain_scope_of(node.meta.name, order_)),
      is_recorded_(waits_for_jobs() || has_recorded_drain(node)) {
  scope_.closed_at = begun_;
  scope_.is_all_or_nothing = !waits_for_jobs();
}

Result<> NodeDrainer::record(const Deadline& deadline) const {
  if (!is_recorded_) return {};
  DRAY_TRY(edit_node(cluster_, node(), DryRun::None, deadline, [&](api::Node& edited) -> Result<> {
    plan::start_plan_if_due(edited, os::now());
    plan::record_order(edited, order_);
    return {};
  }));
  return {};
}

Result<> NodeDrainer::record_as_finished(const Deadline& deadline) const {
  if (!is_recorded_ || cluster_.has_controller() == true) return {};
  DRAY_TRY(edit_node(cluster_, node(), DryRun::None, deadline, [&](api::Node& edited) -> Result<> {
    if (is_for_same_pods(api::current_order_of(edited))) plan::finish_drain(edited);
    return {};
  }));
  return {};
}

bool NodeDrainer::is_for_same_pods(const std::optional<api::NodeOrder>& stored) const {
  return stored && stored->drain && order_.drain && stored->drain->has_scope_of(*order_.drain);
}

Result<plan::Drain> NodeDrainer::preview(const Deadline& deadline) {
  if (order_.start_at <= os::now()) return read_and_plan(NodeReader::Depth::Thorough, deadline);
  DRAY_TRY(read(NodeReader::Depth::Thorough, deadline));
  return plan::expected_drain(reader_.fleet(), node(), order_, os::now());
}

Result<> NodeDrainer::advance(const Deadline& deadline) {
  using enum NodeReader::Depth;
  const bool has_settled = os::now() >= begun_ + plan::binding_lag;
  DRAY_TRY(read(next_depth_, deadline));
  DRAY_TRY(follow_the_node());
  drain_ = plan::plan_drain(reader_.fleet(), scope_, refusals_, os::now());
  // The retries that a Job has left depend on its other pods, which only a thorough read includes.
  if (next_depth_ == Quick && evicts_from_a_job(drain_)) drain_ = DRAY_TRY(read_and_plan(Thorough, deadline));
  DRAY_TRY(report());
  send_notices();
  DRAY_TRY(evict());
  const bool is_over = std::ranges::all_of(drain_.holders, api::needs_a_person, &plan::Holder::hold);
  is_finished_ = is_over && has_settled && next_depth_ == Thorough;
  next_depth_ = is_over && os::now() >= begun_ + plan::binding_lag ? Thorough : Quick;
  return {};
}

Result<> NodeDrainer::read(NodeReader::Depth depth, const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait("the API server"))) {
    Result<> result = reader_.read(depth);
    if (result && !has_read_) allow_for_clock_skew();
    if (result || !is_transient(result.error())) return result;
    warn(result.error().message + "; trying again");
  }
}

Result<plan::Drain> NodeDrainer::read_and_plan(NodeReader::Depth depth, const Deadline& deadline) {
  DRAY_TRY(read(depth, deadline));
  return plan::plan_drain(reader_.fleet(), scope_, refusals_, os::now());
}

/// Any unscheduled pod that the first read finds may still be bound to the node. Its times are by the server's clock,
/// which may be ahead of this machine's, so the cordon is taken to be no older than the newest of them.
void NodeDrainer::allow_for_clock_skew() {
  has_read_ = true;
  for (const api::Pod* pod : reader_.fleet().pods_on("")) {
    const Time latest = std::max(pod->meta.created, pod->placement->unschedulable_since).value_or(Time{});
    scope_.closed_at = std::max(scope_.closed_at, latest);
  }
}

/// Someone may have called the drain off meanwhile, or changed its deadline or its consent with another command.
Result<> NodeDrainer::follow_the_node() {
  const api::Node* current = find_in(reader_.fleet().nodes(), node());
  if (!current) return {};
  if (!current->unschedulable) return fail(Fault::Cancelled, "called off: someone has uncordoned node/{}", node());
  const auto stored = api::current_order_of(*current);
  if (is_recorded_ && !stored) return fail(Fault::Cancelled, "someone has called off the drain of node/{}", node());
  if (!stored || !stored->drain) return {};
  is_recorded_ = true;
  if (!is_for_same_pods(stored)) return {};
  if (scope_.wait_for_jobs != stored->drain->wait_for_jobs) notified_.clear();
  scope_.wait_for_jobs = stored->drain->wait_for_jobs;
  scope_.evicting_since = stored->drain->since;
  scope_.rules.consent = stored->drain->rules.consent;
  return {};
}

Result<> NodeDrainer::report() {
  const bool is_refused = scope_.is_all_or_nothing && drain_.needs_consent();
  warn_of_bystanders(drain_);
  for (const plan::Holder& holder : drain_.holders) {
    const std::string line = holder.line() + holder.remark();
    if (printed_.contains(line) || (is_refused && holder.hold == api::HoldReason::Evicting)) continue;
    printed_.insert(line);
    print_line(line);
  }
  if (is_refused)
    return fail(Fault::Rejected, "node/{} cannot be drained without: {}", node(), plan::flags_lacking(drain_.holders));
  if (!drain_.is_deadlocked) return {};
  return fail(Fault::Rejected,
              "the pods cannot end while their DRA driver is down; bring it back first. node/{} stays cordoned",
              node());
}

/// A controller knows of the other drains too, so the notices are left to it if there is one.
void NodeDrainer::send_notices() {
  for (const plan::Holder& holder : drain_.holders) {
    if (!holder.may_run_until || notified_.contains(holder.uid)) continue;
    const plan::Notice notice{*holder.may_run_until, plan::eviction_cause(node(), order_)};
    const api::Pod& pod = reader_.fleet().pods().at({holder.ns, holder.pod});
    if (cluster_.has_controller() == true || send_notice(cluster_, pod, &notice)) notified_.insert(holder.uid);
  }
}

Result<> NodeDrainer::evict() {
  for (const api::Eviction& eviction : drain_.evictions) {
    const Result<> evicted = kube::evict(cluster_.client(), eviction, {}, {});
    if (evicted) record_event(cluster_, plan::event_for(node(), order_, eviction, os::now()));
    if (evicted || failed_with(evicted, Fault::NotFound)) continue;
    if (failed_with(evicted, Fault::Forbidden)) return within("cannot evict " + eviction.pod.text(), evicted);
    refusals_[eviction.uid] = {.message = evicted.error().message, .retry_at = os::now() + plan::eviction_retry};
  }
  return {};
}

}  // namespace dray::cli
