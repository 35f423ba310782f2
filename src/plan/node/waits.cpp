#include "plan/node/waits.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/node/edits.h"
#include "plan/node/operands.h"

namespace dray::plan {

StepResult wait_for_pod(const api::Pod& pod, std::string_view what) {
  StepResult result = StepResult::waiting(fmt::format("waiting for pod {} {}", pod.meta.ref().text(), what));
  result.pod = pod.meta.ref().text();
  return result;
}

StepResult wait_for_daemon_sets(const fleet::Fleet& fleet, const api::Node& node,
                                const std::set<api::ObjectRef>& daemon_sets) {
  for (const api::ObjectRef& ref : daemon_sets) {
    const auto pods = daemon_pods_on(fleet, node, {ref});
    if (pods.empty()) return StepResult::waiting(fmt::format("waiting for DaemonSet {} to start a pod", ref.text()));
    if (std::ranges::none_of(pods, [](const api::Pod* pod) { return pod->ready && !pod->meta.deleting; }))
      return wait_for_pod(*pods.front(), "to be ready");
  }
  return StepResult::done();
}

StepResult with_holder(StepResult result, const Holder& holder) {
  if (holder.pod.empty()) return result;
  result.pod = api::ObjectRef{holder.ns, holder.pod}.text();
  result.budget = holder.budget;
  return result;
}

StepResult wait_for_holders(std::span<const Holder> holders, std::string_view how_to_consent) {
  const Holder& first = holders.front();
  std::string message = first.line();
  if (api::needs_consent(first.hold)) message += fmt::format(" ({})", how_to_consent);
  if (holders.size() > 1) message += fmt::format("; {} more to go", holders.size() - 1);
  return with_holder(api::is_obstacle(first.hold) ? StepResult::blocked(message) : StepResult::waiting(message), first);
}

bool all_are_leaving(std::span<const Holder> holders) {
  using enum api::HoldReason;
  return std::ranges::all_of(holders, [](const Holder& holder) {
    return contains(std::array{Terminating, Stuck, Releasing, Arriving}, holder.hold);
  });
}

StepResult keep_driver_taints(const fleet::Fleet& fleet, const api::Node& node, std::span<const TaintsToKeep> taints,
                              const api::NodeOperationRecord& record, Time now) {
  const DriverTaintPlan plan = plan_driver_taints(fleet, node.meta.name, taints, owner_in(record), now);
  if (!plan.must_wait) return StepResult::done();
  StepResult result =
      plan.obstacle.empty()
          ? StepResult::waiting("keeping the driver's taints as DeviceTaints, since its plugin will forget them")
          : StepResult::blocked(plan.obstacle);
  for (const api::DeviceTaint& taint : plan.missing) result.writes.emplace_back(api::Put{taint});
  return result;
}

}  // namespace dray::plan
