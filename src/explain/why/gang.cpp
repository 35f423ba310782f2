#include "explain/why/gang.h"

#include <algorithm>

#include "base/text.h"
#include "fleet/device_plugins.h"

namespace dray::explain {
namespace {

/// The fewest devices with which the pod would run.
std::size_t devices_needed_by(const scheduler::WaitingPod& waiting) {
  std::size_t total = 0;
  for (const scheduler::PendingClaim& claim : waiting.claims.pending) {
    if (!claim.extended_resource.empty()) continue;
    std::map<std::string_view, std::int64_t> fewest;
    for (const api::DeviceRequest& request : claim.requests) {
      std::int64_t& count = fewest.try_emplace(request.main_name(), request.count.value_or(1)).first->second;
      count = std::min(count, request.count.value_or(1));
    }
    for (const auto& [request, count] : fewest) total += static_cast<std::size_t>(count);
  }
  for (const fleet::PluginRequest& request : fleet::plugin_requests_of(*waiting.pod)) total += request.gpus();
  return total;
}

}  // namespace

bool is_waiting(const api::Pod& pod) {
  return pod.node.empty() && pod.phase != api::Phase::Finished && !pod.meta.deleting;
}

std::optional<Obstacle> obstacle_to_all(const Evidence& evidence, std::span<const scheduler::WaitingPod> pods,
                                        std::string_view whose) {
  if (pods.size() < 2) return std::nullopt;
  const std::size_t placed = count_placed_together(pods, evidence.fleet, evidence.provenance, evidence.now);
  if (placed == pods.size()) return std::nullopt;
  std::size_t devices = 0;
  for (const scheduler::WaitingPod& each : pods) devices += devices_needed_by(each);
  return Obstacle{scheduler::Cause::Gang,
                  fmt::format("the {} waiting pods of {} need {} at once, and there is room for only {} of those pods",
                              pods.size(), whose, counted(devices, "device"), placed),
                  fmt::format("make room for {}, or run fewer (see: dray get --state InUse)",
                              counted(pods.size() - placed, "more pod"))};
}

void weigh_gang(const Evidence& evidence, const api::Pod& pod, Explanation& out) {
  const std::optional<fleet::Gang> gang = fleet::gang_of(pod);
  if (!gang || out.answer != Answer::Fits) return;
  std::vector<scheduler::WaitingPod> members;
  for (const api::Pod* member : evidence.fleet.pods_in(*gang)) {
    if (is_waiting(*member)) members.push_back(scheduler::WaitingPod::of(evidence.fleet, *member));
  }
  const std::string scheduler = pod.startup ? pod.startup->scheduler : "";
  const bool is_scheduled_as_group = !scheduler.empty() || !pod.pod_group.empty() || gang->kind == "PodGroup";
  const std::optional<Obstacle> obstacle = obstacle_to_all(evidence, members, gang->text());
  if (obstacle) out.obstacles.push_back(*obstacle);

  // How many pods a group needs at the least is in other projects' resources, which dray does not read.
  const std::string decider = scheduler.empty() ? "the scheduler" : "scheduler " + scheduler;
  if (obstacle && is_scheduled_as_group) {
    out.withdraw(fmt::format("it fits by itself, but {} does not fit as a whole, and {} may place all of it or none",
                             gang->text(), decider));
  } else if (obstacle) {
    out.qualify_fit(fmt::format("other pods of {} may take them first", gang->text()));
  } else if (is_scheduled_as_group) {
    out.qualify_fit(
        fmt::format("{} places {} as a group, by rules and queues that dray does not see", decider, gang->text()));
  }
}

}  // namespace dray::explain
