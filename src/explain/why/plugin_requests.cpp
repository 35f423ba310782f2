#include "explain/why/plugin_requests.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/taint_remedy.h"
#include "fleet/plugin_reports.h"
#include "fleet/plugin_usage.h"

namespace dray::explain {
namespace {

using scheduler::Cause;
using scheduler::Obstacle;

const fleet::Pool* plugin_pool_of(const fleet::Fleet& fleet, const std::string& resource, const std::string& node) {
  return find_in(fleet.pools(), api::PoolKey{resource, node});
}

std::size_t largest_capacity_of(const fleet::Fleet& fleet, const std::string& resource) {
  std::size_t largest = 0;
  for (const auto& [name, node] : fleet.nodes())
    largest = std::max(largest, fleet::count_in(node.extended_capacity, resource));
  return largest;
}

/// The names of the DeviceTaints for which the agent withholds devices of this pool.
std::set<std::string> taints_withholding(const fleet::Fleet& fleet, const fleet::Pool& pool) {
  std::set<std::string> taints;
  const api::PluginReport* report = fleet.plugin_report_of(pool.node);
  for (const fleet::Device& device : pool.devices) {
    const bool is_withheld = device.reported && device.reported->withheld;
    const api::WithheldCard* order = is_withheld ? fleet::order_to_withhold(*report, device.card()) : nullptr;
    if (!order) continue;
    taints.insert(order->taints.begin(), order->taints.end());
  }
  return taints;
}

/// "n1 2", "n2 1", with the largest first.
std::vector<std::string> by_size(const api::Named<std::size_t>& counts) {
  std::vector<std::pair<std::string, std::size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second; });
  std::vector<std::string> texts;
  for (const auto& [name, count] : sorted) {
    if (count > 0) texts.push_back(fmt::format("{} {}", name, count));
  }
  return texts;
}

Obstacle holders_obstacle(const fleet::Fleet& fleet, const fleet::Pool& pool, const std::string& lead) {
  std::vector<std::string> holders;
  for (const fleet::PluginRequest& request : fleet::plugin_gpu_requests_on(fleet, pool.node)) {
    if (request.resource == pool.key.driver)
      holders.push_back(fmt::format("{} holds {}", request.pod->meta.ref().text(), request.gpus()));
  }
  return {Cause::InUse, lead + join_some(std::move(holders), ", ", 3),
          fmt::format("wait for those pods to finish, or move them (see: dray who node/{})", pool.node)};
}

}  // namespace

bool asks_for_gpus(const api::Pod& pod) {
  return std::ranges::any_of(fleet::plugin_requests_of(pod), &fleet::PluginRequest::vendor);
}

std::vector<fleet::PluginRequest> requests_to_plugins(const fleet::Fleet& fleet, const api::Pod& pod) {
  std::vector<fleet::PluginRequest> requests = fleet::plugin_requests_of(pod);
  std::erase_if(requests, [&](const fleet::PluginRequest& request) {
    return request.gpus() == 0 || largest_capacity_of(fleet, request.resource) == 0;
  });
  return requests;
}

Funnel funnel_of(const fleet::PluginRequest& request, const fleet::Fleet& fleet, const scheduler::NodeFilter& filter) {
  using Type = Stage::Type;
  Stage offered{Type::Offered};
  Stage reachable{Type::Reachable};
  Stage healthy{Type::Healthy};
  Stage untainted{Type::Untainted};
  Stage free{Type::Free};
  Stage most{Type::OnOneNode};
  api::Named<std::size_t> unhealthy_by_node;
  api::Named<std::size_t> held_by_namespace;
  std::set<std::string> taints;
  for (const auto& [name, node] : fleet.nodes()) {
    const fleet::Pool* pool = plugin_pool_of(fleet, request.resource, name);
    const std::size_t capacity = pool ? fleet::count_in(node.extended_capacity, request.resource) : 0;
    offered.devices += capacity;
    const auto is_about_request = [&](const scheduler::FilterFailure& failure) {
      return failure.resource == request.resource;
    };
    if (capacity == 0 || !std::ranges::all_of(filter.failures_on(node), is_about_request)) continue;

    const fleet::PluginUsage usage(fleet, *pool);
    const std::size_t free_here = usage.allocatable() - std::min(usage.allocatable(), usage.requested());
    reachable.devices += capacity;
    healthy.devices += capacity - usage.unhealthy();
    untainted.devices += usage.allocatable();
    free.devices += free_here;
    most.devices = std::max(most.devices, free_here);
    unhealthy_by_node[name] = usage.unhealthy();
    taints.merge(taints_withholding(fleet, *pool));
    for (const fleet::PluginRequest& other : fleet::plugin_gpu_requests_on(fleet, name))
      held_by_namespace[other.pod->meta.ns] += other.resource == request.resource ? other.gpus() : 0;
  }
  healthy.losses = by_size(unhealthy_by_node);
  for (const std::string& taint : taints) untainted.losses.push_back("DeviceTaint/" + taint);
  free.losses = by_size(held_by_namespace);

  Funnel funnel{.claim = "resource " + request.resource,
                .request = "devices",
                .resource = request.resource,
                .count = static_cast<std::int64_t>(request.gpus()),
                .stages = {offered}};
  for (Stage* stage : {&reachable, &healthy, &untainted, &free, &most}) {
    const std::size_t before = funnel.stages.back().devices;
    const bool is_always_shown = stage == &free || (stage == &most && request.gpus() > 1);
    if (before > 0 && (is_always_shown || (stage != &most && stage->devices < before)))
      funnel.stages.push_back(std::move(*stage));
  }
  return funnel;
}

std::vector<Obstacle> plugin_shortages(std::span<const fleet::PluginRequest> requests, const fleet::Fleet& fleet,
                                       std::span<const scheduler::PendingClaim> claims) {
  std::vector<Obstacle> obstacles;
  for (const fleet::PluginRequest& request : requests) {
    const std::size_t largest = largest_capacity_of(fleet, request.resource);
    if (request.gpus() <= largest || find_by(claims, request.resource, &scheduler::PendingClaim::extended_resource))
      continue;
    obstacles.push_back({Cause::Count,
                         fmt::format("it needs {}, and no node has more than {}", request.text(), largest),
                         "request fewer, or split the work over several pods"});
  }
  return obstacles;
}

std::vector<Obstacle> plugin_obstacles(const scheduler::FilterFailure& failure, const fleet::Fleet& fleet,
                                       const std::string& node) {
  std::vector<Obstacle> obstacles;
  const fleet::Pool* pool = plugin_pool_of(fleet, failure.resource, node);
  if (!pool) return obstacles;
  const fleet::PluginUsage usage(fleet, *pool);
  // The first obstacle gives the figures, and the others only add to it.
  const auto lead = [&] { return obstacles.empty() ? failure.as_obstacle_on(node).message + ": " : ""; };
  const api::PluginReport* report = fleet.plugin_report_of(node);
  if (usage.allocatable() == 0 && usage.withheld() > 0 && !fleet::why_stale(fleet, *report).empty()) {
    return {{Cause::Unhealthy,
             fmt::format("{}dray's agent was withholding a card, and {}", lead(), fleet::why_stale(fleet, *report)),
             fmt::format("start dray-agent on {0} (see: dray doctor node/{0})", node)}};
  }
  if (usage.requested() > 0) obstacles.push_back(holders_obstacle(fleet, *pool, lead()));
  // What is out of service matters if the node would be too small even without its pods, or if it alone is in the way.
  const bool are_pods_enough = usage.requested() >= failure.shortfall;
  if (usage.unhealthy() > 0 && (!are_pods_enough || usage.unhealthy() >= failure.shortfall)) {
    const std::size_t capacity = usage.unhealthy() + usage.withheld() + usage.allocatable();
    obstacles.push_back(
        {Cause::Unhealthy,
         fmt::format("{}{} of the node's {} {} healthy", lead(), capacity - usage.unhealthy(), capacity,
                     capacity - usage.unhealthy() == 1 ? "is" : "are"),
         fmt::format("check the device plugin's pod on {0}, and read its log (see: dray doctor node/{0})", node)});
  }
  const auto taints = taints_withholding(fleet, *pool);
  if (!are_pods_enough || usage.withheld() >= failure.shortfall) {
    for (const std::string& name : taints) {
      const api::DeviceTaint* taint = find_in(fleet.taints(), name);
      obstacles.push_back(
          {Cause::Tainted,
           fmt::format("{}dray withholds {} for DeviceTaint/{}{}; a toleration does not help behind a device plugin",
                       lead(), usage.withheld(), name, taints.size() > 1 ? " and others" : ""),
           taint ? remedy_for(*taint)
                 : "that DeviceTaint is gone, and dray's controller returns the card (see: dray doctor)"});
    }
  }
  return obstacles;
}

}  // namespace dray::explain
