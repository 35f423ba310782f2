#include "plan/recovery/restore.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/node/driver_work.h"
#include "plan/recovery/pool_event.h"

namespace dray::plan {
namespace {

using namespace std::chrono_literals;
using PoolCopy = SliceMemory::PoolCopy;

/// Slices were kubelet's doing if they went this shortly before or after its event arrived.
constexpr Duration longest_wipe_before_event = 5s;
constexpr Duration longest_wipe_after_event = 30s;
/// After this long the driver has published again, or the watchdog takes over.
constexpr Duration copy_lifetime = 1min;
/// A plugin's pod need not change the node or its slices when it becomes ready, so a gap is polled.
constexpr Duration gap_poll_interval = 200ms;
/// A pod's status is still that of the old kubelet until the new one has looked at its containers.
constexpr Duration time_for_pod_status = 1s;
/// For this long after they were put back, slices go when their plugin's pod does. Later that is left to kubelet.
constexpr Duration time_in_drays_care = 10min;
/// For this long they also go when a container of that pod stops, which may be another driver's.
constexpr Duration time_to_register = 15s;

bool has_gone_with_the_wipe(const SliceMemory& memory, const PoolCopy& copy) {
  return copy.missing_since && memory.kubelet_start_seen &&
         *copy.missing_since >= *memory.kubelet_start_seen - longest_wipe_before_event &&
         *copy.missing_since <= *memory.kubelet_start_seen + longest_wipe_after_event;
}

bool is_running(const api::Pod* plugin) { return plugin && plugin->running_since && !plugin->meta.deleting; }

bool has_outlived_kubelet(const api::Pod* plugin, Time kubelet_start) {
  return is_running(plugin) && plugin->ready && plugin->running_since < kubelet_start;
}

/// Whether the pool has a slice that the copy lacks, so that the driver is publishing anew.
bool has_news(const fleet::Pool* pool, const PoolCopy& copy) {
  return pool && !std::ranges::all_of(pool->current, [&](const fleet::SlicePtr& slice) {
           return find_by(copy.slices, slice->spec,
                          [](const fleet::SlicePtr& each) -> const api::SliceSpec& { return each->spec; }) != nullptr;
         });
}

/// Why the copy must not be put back now; empty if it may.
std::string_view obstacle_to(const PoolCopy& copy, const fleet::Pool* pool, const api::Node& node,
                             const api::Pod* plugin, Time kubelet_start) {
  // Until then, the Node's boot ID may be that of an earlier boot.
  if (node.reported_at < kubelet_start) return "the new kubelet has not reported the node's status";
  if (node.boot_id.empty()) return "the node has no boot ID";
  if (node.boot_id != copy.boot_id) return "the node has rebooted since they were published";
  if (!node.ready || node.meta.deleting) return "the node is not Ready, or is being deleted";
  if (driver_work_on(node) != DriverWork::None) return "the node is being drained or upgraded";
  if (has_news(pool, copy)) return "the driver is publishing anew";
  if (!has_outlived_kubelet(plugin, kubelet_start))
    return "the plugin has no Ready pod that has run since before kubelet started";
  return "";
}

api::Slice restored_copy_of(const api::Slice& slice, Time kubelet_start) {
  api::Meta meta{.name = slice.meta.name, .labels = slice.meta.labels, .owners = slice.meta.owners};
  meta.annotations.emplace(api::keys::restored, format_time(kubelet_start));
  return {.meta = std::move(meta), .spec = slice.spec};
}

/// The slices that were put back later than this must go, since their plugin has. Nothing while it runs.
std::optional<Time> removal_cutoff(const fleet::Fleet& fleet, const std::string& node, const PluginPods& plugin,
                                   Time now) {
  std::vector<const api::Pod*> pods = fleet.pods_on(node);
  std::erase_if(pods, [&](const api::Pod* pod) { return !plugin.includes(*pod) || pod->meta.deleting; });
  if (std::ranges::any_of(pods, is_running)) return std::nullopt;
  return now - (pods.empty() ? time_in_drays_care : time_to_register);
}

void plan_removals(RestorePlan& plan, const fleet::Fleet& fleet, const api::Node& node,
                   const WatchdogSettings& settings, Time now) {
  for (const fleet::Pool* pool : fleet.pools_of(node.meta.name)) {
    const std::string& driver = pool->key.driver;
    const auto cutoff = settings.may_repair(driver)
                            ? removal_cutoff(fleet, node.meta.name, settings.plugins.at(driver), now)
                            : std::nullopt;
    if (!cutoff) continue;
    const std::size_t before = plan.writes.size();
    for (const fleet::SlicePtr& slice : pool->current) {
      if (slice->meta.annotations.contains(api::keys::restored) && slice->meta.created > cutoff)
        plan.writes.emplace_back(api::Remove{api::Kind::Slice, slice->meta});
    }
    if (plan.writes.size() > before)
      plan.events.push_back(pool_event(node, "RestoredSlicesRemoved", pool->key,
                                       "its plugin has gone since its slices were put back", now));
  }
}

}  // namespace

void remember_slices(SliceMemory& memory, const fleet::Fleet& fleet, const api::Node& node,
                     const WatchdogSettings& settings, Time now) {
  if (const std::optional<Time> start = fleet.kubelet_start_on(node.meta.name); start > memory.kubelet_start) {
    memory.kubelet_start = start;
    // An event that is there at the first look at the node may be of any age.
    memory.kubelet_start_seen = memory.pools.empty() ? std::nullopt : std::optional(now);
    memory.restored.clear();
  }
  for (const fleet::Pool* pool : fleet.pools_of(node.meta.name)) {
    if (!settings.may_repair(pool->key.driver) || pool->current.empty() || !pool->complete) continue;
    PoolCopy& copy = memory.pools[pool->key];
    if (copy.slices != pool->current) copy = {.slices = pool->current, .boot_id = node.boot_id};
    copy.missing_since.reset();
  }
  for (auto& [key, copy] : memory.pools) {
    const api::PoolState state = observed_state_of(fleet, key);
    if (state == api::PoolState::Missing || state == api::PoolState::Incomplete) keep_earliest(copy.missing_since, now);
  }
  std::erase_if(memory.pools,
                [&](const auto& entry) { return entry.second.missing_since.value_or(now) + copy_lifetime < now; });
}

RestorePlan plan_restore(const SliceMemory& memory, const fleet::Fleet& fleet, const api::Node& node,
                         const WatchdogSettings& settings, Time now) {
  RestorePlan plan;
  plan_removals(plan, fleet, node, settings, now);
  for (const auto& [key, copy] : memory.pools) {
    if (copy.missing_since) keep_earliest(plan.revisit, *copy.missing_since + copy_lifetime + 1s);
    if (!has_gone_with_the_wipe(memory, copy) || !memory.kubelet_start) continue;
    keep_earliest(plan.revisit, now + gap_poll_interval);
    const Time start = *memory.kubelet_start;
    if (now < memory.kubelet_start_seen.value_or(now) + time_for_pod_status) continue;
    const api::Pod* plugin = settings.plugin_on(fleet, node.meta.name, key.driver);
    if (const auto obstacle = obstacle_to(copy, find_in(fleet.pools(), key), node, plugin, start); !obstacle.empty()) {
      plan.obstacles.emplace(key, obstacle);
      continue;
    }
    std::size_t count = 0;
    for (const fleet::SlicePtr& slice : copy.slices) {
      if (fleet.slice_named(slice->meta.name) || memory.restored.contains(slice->meta.name)) continue;
      plan.writes.emplace_back(api::Put{restored_copy_of(*slice, start)});
      plan.restored.insert(slice->meta.name);
      ++count;
    }
    if (count > 0)
      plan.events.push_back(
          pool_event(node, "SlicesRestored", key,
                     fmt::format("put back {} that kubelet had deleted as it started", counted(count, "slice")), now));
  }
  return plan;
}

}  // namespace dray::plan
