#include "explain/why/doubts.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "fleet/device_plugins.h"
#include "fleet/gang.h"

namespace dray::explain {
namespace {

/// How those of the scheduler's reasons begin that are known not to be about devices.
constexpr auto reasons_without_devices = std::to_array<std::string_view>({
    "Insufficient cpu",
    "Insufficient memory",
    "Insufficient ephemeral-storage",
    "Insufficient hugepages-",
    "Too many pods",
    "no nodes available to schedule pods",
    "node(s) were unschedulable",
    "node(s) had untolerated taint",
    "node(s) didn't match ",
    "node(s) didn't satisfy existing pods anti-affinity rules",
    "node(s) didn't satisfy plugin(s) [NodeAffinity]",
    "node(s) didn't have free ports",
    "node(s) didn't find available persistent volumes",
    "node(s) did not have enough free storage",
    "node(s) exceed max volume count",
    "node(s) had no available disk",
    "node(s) had no available volume zone",
    "node(s) had volume node affinity conflict",
    "node(s) unavailable due to one or more pvc(s)",
    "persistentvolume",
    "pod has unbound immediate PersistentVolumeClaims",
    "waiting for ephemeral volume controller",
    // The DynamicResources plugin adds one of these to any failure of a pod that has claims.
    "no new claims to deallocate",
    "still not schedulable",
});

/// The reasons in "0/3 nodes are available: 1 REASON, 2 REASON. REASON, preemption: ...", without their counts.
std::vector<std::string_view> reasons_in(std::string_view message) {
  constexpr std::string_view lead = " nodes are available: ";
  message = message.substr(0, message.find(" preemption: "));
  if (const std::size_t start = message.find(lead); start != std::string_view::npos)
    message.remove_prefix(start + lead.size());
  std::vector<std::string_view> reasons;
  while (!message.empty()) {
    const std::size_t end = std::min({message.find(", "), message.find(". "), message.size()});
    const std::string_view reason = message.substr(0, end);
    if (const std::size_t start = reason.find_first_not_of("0123456789., "); start != std::string_view::npos)
      reasons.push_back(reason.substr(start));
    message.remove_prefix(std::min(end + 1, message.size()));
  }
  return reasons;
}

bool scheduler_may_blame_devices(const api::Pod& pod) {
  return std::ranges::any_of(reasons_in(pod.placement->scheduler_message), [](std::string_view reason) {
    return std::ranges::none_of(reasons_without_devices,
                                [&](std::string_view known) { return reason.starts_with(known); });
  });
}

bool has_other_scheduler(const api::Pod& pod) { return pod.startup && !pod.startup->scheduler.empty(); }

}  // namespace

std::string doubt_about_fit(const api::Pod& pod) {
  const std::string& message = pod.placement->scheduler_message;
  const auto is_short = [&](const fleet::PluginRequest& each) {
    return message.contains("Insufficient " + each.resource);
  };
  if (has_other_scheduler(pod))
    return fmt::format("scheduler {} places it, by rules and queues that dray does not see", pod.startup->scheduler);
  if (message.contains("cannot allocate all claims") || std::ranges::any_of(fleet::plugin_requests_of(pod), is_short))
    return "the scheduler found none when it last tried; they have become free since, or a rule that dray does not "
           "check keeps the pod from them";
  if (scheduler_may_blame_devices(pod)) return "the scheduler's last attempt failed for a reason that may concern them";
  if (message.empty() && pod.startup && pod.startup->has_other_constraints)
    return "its volumes, ports, or affinity or spread between pods may keep it from them";
  return "";
}

bool may_lack_devices_anyway(const api::Pod& pod) {
  return fleet::gang_of(pod).has_value() || has_other_scheduler(pod) || scheduler_may_blame_devices(pod);
}

}  // namespace dray::explain
