#include "explain/why/nearest_miss.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/remedies.h"
#include "explain/why/plugin_requests.h"
#include "explain/why/taint_remedy.h"
#include "scheduler/replay.h"

namespace dray::explain {
namespace {

using scheduler::Assignment;
using scheduler::Cause;
using scheduler::DeviceInfo;
using scheduler::Fit;
using scheduler::NodeInfo;
using scheduler::Obstacle;
using scheduler::Rejection;

/// The pods, and the claims that have no pod.
std::string names_of(const std::vector<fleet::ClaimUse>& uses) {
  std::vector<std::string> names;
  for (const fleet::ClaimUse& use : uses) {
    const api::Meta& claim = use.claim->meta;
    std::string name =
        use.pod_name.empty() ? "claim " + claim.ref().text() : fmt::format("{}/{}", claim.ns, use.pod_name);
    if (!contains(names, name)) names.push_back(std::move(name));
  }
  return join_some(std::move(names), ", ", 3);
}

/// The start of a remedy that names the toleration which would help; empty if none would.
std::string toleration_for(const DeviceInfo& device, const fleet::AppliedTaint& applied) {
  if (device.hidden_by_overlay) return "";
  const bool evicts = applied.request && applied.request->spec.taint.effect == api::Effect::NoExecute;
  return fmt::format("create the claim anew with the toleration {{key: {}, operator: Exists}} in its request{}; or: ",
                     applied.taint.key, evicts ? ", which covers both NoSchedule and NoExecute" : "");
}

Obstacle taint_obstacle(const DeviceInfo& device, const fleet::AppliedTaint& applied) {
  std::string message =
      fmt::format("{} has the taint {} from {}", device.key.short_text(), applied.taint.text(), applied.source.text());
  if (applied.request && !applied.request->spec.reason.empty())
    message += fmt::format(" ({})", applied.request->spec.reason);
  if (device.hidden_by_overlay)
    message += "; a toleration cannot help, since on this cluster dray hides tainted devices from the scheduler";
  const bool is_only_in_overlay = applied.source.kind == api::Kind::Slice && device.slice->is_overlay() &&
                                  applied.source.ref == device.slice->meta.ref();
  if (is_only_in_overlay)
    return {Cause::Tainted, message, "the taint is left over, and dray's controller removes it (see: dray doctor)"};
  // A cordon or a fault means that the device is not to be used, so tolerating it is no remedy.
  const bool is_out_of_service = applied.taint.key.starts_with(api::keys::prefix) ||
                                 applied.source.kind == api::Kind::Slice || marks_fault(applied);
  return {
      Cause::Tainted, message,
      (is_out_of_service ? "" : toleration_for(device, applied)) + remedy_for(applied, device.key, device.node_name())};
}

/// The uses of the devices that consume the same counters as this one.
std::vector<fleet::ClaimUse> uses_of_same_counters(const DeviceInfo& device, const NodeInfo& node) {
  const auto is_needed_too = [&](const fleet::Counters::Draw& draw) {
    return find_by(device.counter_draws, draw.counter, &fleet::Counters::Draw::counter) != nullptr;
  };
  std::vector<fleet::ClaimUse> uses;
  for (const DeviceInfo* other : node.devices) {
    if (other->pool == device.pool && std::ranges::any_of(other->counter_draws, is_needed_too))
      std::ranges::copy(other->uses, std::back_inserter(uses));
  }
  return uses;
}

/// For a device that is rejected because of what other claims hold.
Obstacle in_use_obstacle(Assignment assignment, Rejection rejection, const NodeInfo& node) {
  const auto& [request, device] = assignment;
  const std::string name = device->key.short_text();
  const std::string remedy = fmt::format("wait for those pods to finish, or move them (see: dray who {})",
                                         shell_word(rejection == Rejection::Counters ? "node/" + node.name() : name));
  if (rejection == Rejection::InUse)
    return {Cause::InUse, fmt::format("{} is in use by {}", name, names_of(device->uses)), remedy};
  if (rejection == Rejection::Counters) {
    return {Cause::Counters,
            fmt::format("{} shares its counters with devices in use by {}, which leave too little for it", name,
                        names_of(uses_of_same_counters(*device, node))),
            remedy};
  }
  const auto amounts = [](const api::Entries<Quantity>& named) {
    return join(named, ", ", [](const auto& entry) { return fmt::format("{} {}", entry.second.text(), entry.first); });
  };
  return {Cause::Capacity,
          fmt::format("{} has {} free, and the rest is in use by {}; the request takes {}", name,
                      amounts(device->capacity_left), names_of(device->uses), amounts(request->shares.at(device))),
          "request less capacity, or " + remedy};
}

/// The taints and allocations that stand in the way of these assignments.
std::vector<Obstacle> obstacles_to(const std::vector<Assignment>& assignments, const NodeInfo& node) {
  std::vector<Obstacle> obstacles;
  const auto add = [&](Obstacle obstacle) {
    if (!contains(obstacles, obstacle)) obstacles.push_back(std::move(obstacle));
  };
  scheduler::AllocationState state(node, {.taints = true, .constraints = true});
  for (const Assignment& assignment : assignments) {
    const DeviceInfo& device = *assignment.device;
    if (node.snapshot->skips(*device.pool)) add(broken_pool_obstacle(*device.pool));
    const auto taints =
        device.untolerated_taints(device.hidden_by_overlay ? api::DeviceRequest{} : *assignment.request->spec);
    for (const fleet::AppliedTaint* applied : taints) add(taint_obstacle(device, *applied));
    if (device.hidden_by_overlay && taints.empty()) {
      add({Cause::Tainted,
           fmt::format("dray hides {} from the scheduler, though it has no taint itself", device.key.short_text()),
           fmt::format("lift the taints of the devices that share its counters (see: dray get node/{}); if there are "
                       "none, check that dray's controller runs",
                       shell_word(node.name()))});
    }
    if (const Rejection rejection = state.rejection_of(assignment); rejection == Rejection::None) {
      state.add(assignment);
    } else {
      add(in_use_obstacle(assignment, rejection, node));
    }
  }
  return obstacles;
}

/// The search prefers earlier devices, so in this order it finds an allocation with few obstacles.
NodeInfo with_least_obstructed_first(NodeInfo node) {
  std::ranges::stable_sort(node.devices, {}, [&](const DeviceInfo* device) {
    const bool tainted = device->hidden_by_overlay || node.any_request([&](const scheduler::RequestInfo& request) {
      return request.matches(*device) && !device->untolerated_taints(*request.spec).empty();
    });
    const bool busy = !device->uses.empty() || !device->pool->counters.cover(device->counter_draws);
    return std::tuple(node.snapshot->skips(*device->pool), tainted && busy, tainted, device->allocated_whole, busy);
  });
  return node;
}

/// How much it asks of an admin to remove an obstacle: waiting for a device is the least, and undoing another pod's
/// allocation the most.
std::size_t cost_to_remove(const Obstacle& obstacle) {
  switch (obstacle.cause) {
    case Cause::Tainted:
    case Cause::Unhealthy:
      return 11;
    case Cause::Node:
      return 12;
    case Cause::Pinned:
      return 1010;
    default:
      return 10;
  }
}

std::size_t cost_of(const NearestMiss& miss) {
  std::size_t cost = 0;
  for (const Obstacle& obstacle : miss.obstacles) cost += cost_to_remove(obstacle);
  return cost;
}

}  // namespace

std::optional<NearestMiss> nearest_miss(std::span<const NodeInfo> nodes, const scheduler::NodeFilter& filter,
                                        scheduler::SearchBudget& budget) {
  std::optional<NearestMiss> nearest;
  // The nodes that a misspelt label was meant for come first, and then those that the pod selects. Of two with the same
  // kinds of obstacle, the one that lacks fewer devices is nearer.
  std::tuple<bool, bool, std::size_t, std::size_t> least_cost;
  for (const NodeInfo& node : nodes) {
    const std::vector<scheduler::FilterFailure> failures = filter.failures_on(*node.object);
    if (!std::ranges::all_of(failures, &scheduler::FilterFailure::could_have_enough)) continue;
    scheduler::SearchResult found = search(node, {}, budget);
    if (found.fit != Fit::Yes)
      found = search(with_least_obstructed_first(node), {.taints = true, .allocations = true}, budget);
    if (found.fit != Fit::Yes) continue;
    NearestMiss miss{.node = node.name()};
    std::size_t shortfall = 0;
    for (const scheduler::FilterFailure& failure : failures) {
      std::vector<Obstacle> causes = plugin_obstacles(failure, node.snapshot->fleet(), miss.node);
      if (causes.empty()) causes = {failure.as_obstacle_on(miss.node)};
      std::ranges::move(causes, std::back_inserter(miss.obstacles));
      shortfall += failure.shortfall;
    }
    std::ranges::move(obstacles_to(found.assignments, node), std::back_inserter(miss.obstacles));
    const std::tuple cost(std::ranges::none_of(failures, &scheduler::FilterFailure::is_misspelling),
                          std::ranges::any_of(failures, &scheduler::FilterFailure::is_unselected), cost_of(miss),
                          shortfall);
    if (miss.obstacles.empty() || (nearest && cost >= least_cost)) continue;
    nearest = std::move(miss);
    least_cost = cost;
  }
  return nearest;
}

}  // namespace dray::explain
