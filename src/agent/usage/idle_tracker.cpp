#include "agent/usage/idle_tracker.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/lookup.h"
#include "vendors/vendors.h"

namespace dray::agent {
namespace {

using gpu::Field;

/// A GPU that is used less than this does nothing.
constexpr double least_work = 0.01;

api::DeviceKey key_of(const gpu::ContainerDevice& container_device) {
  return std::visit(
      Match{[](const gpu::ClaimedDevice& device) { return device.key; },
            [](const gpu::PluginDevice& device) { return api::DeviceKey{{.driver = device.resource}, device.id}; }},
      container_device.device);
}

bool is_gpu(const api::PoolKey& pool) {
  return pool.is_device_plugin() ? vendors::vendor_of_resource(pool.driver) != nullptr
                                 : vendors::driver_named(pool.driver).is_accelerator;
}

/// The utilisation covers only the moment before the sample, so every other sign of work counts too.
bool shows_other_work(const gpu::DeviceSample& sample) {
  const auto reaches = [&](Field field, double level) {
    const double* value = find_in(sample.readings, field);
    return value && *value >= level;
  };
  const auto has_worked = [](const gpu::Process& process) { return process.utilization >= least_work; };
  return std::ranges::any_of(std::array{Field::EncoderUtilization, Field::DecoderUtilization},
                             [&](Field percent) { return reaches(percent, 100 * least_work); }) ||
         reaches(Field::GraphicsActive, least_work) ||
         (sample.processes && std::ranges::any_of(*sample.processes, has_worked));
}

}  // namespace

std::optional<double> utilization_of(const gpu::Location& location) {
  const gpu::Card& card = *location.card;
  const gpu::Readings& readings = location.sample().readings;
  if (card.is_asleep) return 0;
  if (const double* percent = find_in(readings, Field::Utilization)) return *percent / 100;
  // That is all that a MIG instance has.
  if (const double* ratio = find_in(readings, Field::GraphicsActive)) return *ratio;
  if (const auto dies = card.die_activity_of(location.instance); !dies.empty())
    return std::accumulate(dies.begin(), dies.end(), 0.0) / static_cast<double>(dies.size()) / 100;
  // No partition works on a card that does not.
  return card.reading(Field::Utilization) == 0 ? std::optional(0.0) : std::nullopt;
}

std::set<std::string> IdleTracker::Hold::pod_uids() const {
  std::set<std::string> uids;
  for (const std::string& uid : pods | std::views::values) uids.insert(uid);
  return uids;
}

void IdleTracker::observe(std::span<const gpu::Card> cards, std::span<const gpu::ContainerDevice> container_devices,
                          Time now) {
  const auto before = std::exchange(holds_, {});
  std::map<api::DeviceKey, gpu::Location> locations;
  for (const gpu::ContainerDevice& container_device : container_devices) {
    const api::DeviceKey device = key_of(container_device);
    const auto location = gpu::locate(container_device, cards);
    if (location) locations.emplace(device, *location);
    if (location || is_gpu(device.pool)) holds_[device].pods.emplace(container_device.pod, container_device.pod_uid);
  }
  for (auto& [device, hold] : holds_) {
    if (const Hold* old = find_in(before, device); old && std::ranges::includes(old->pods, hold.pods)) {
      hold = {hold.pods, old->since, old->measured_at, old->quiet_since};
    } else {
      begin(device, hold, now);
    }
    if (const gpu::Location* location = find_in(locations, device)) measure(hold, *location);
  }
}

void IdleTracker::begin(const api::DeviceKey& device, Hold& hold, Time now) const {
  hold.since = now;
  const api::QuietDevice* quiet = find_by(earlier_.devices, device, &api::QuietDevice::device);
  if (!quiet || quiet->is_unmeasured || quiet->pod_uids != hold.pod_uids() || quiet->pod_uids.contains("")) return;
  hold.measured_at = earlier_.confirmed_at;
  hold.quiet_since = quiet->since;
}

void IdleTracker::measure(Hold& hold, const gpu::Location& location) const {
  const Time sampled = location.card->sampled;
  const std::optional<double> utilization = utilization_of(location);
  if (utilization >= least_work || shows_other_work(location.sample())) {
    hold.quiet_since.reset();
  } else if (!utilization) {
    return;
  } else if (!hold.quiet_since || !is_recent(hold, sampled)) {
    hold.quiet_since = std::max(sampled, hold.since);
  }
  hold.measured_at = sampled;
  hold.is_readable = true;
}

bool IdleTracker::is_measured(const Hold& hold, Time now) const { return hold.is_readable && is_recent(hold, now); }

bool IdleTracker::is_recent(const Hold& hold, Time now) const {
  return hold.measured_at && now - *hold.measured_at <= longest_gap_;
}

std::optional<Duration> IdleTracker::idle_time(const gpu::ContainerDevice& container_device, Time now) const {
  const Hold* hold = find_in(holds_, key_of(container_device));
  if (!hold || !is_measured(*hold, now)) return std::nullopt;
  return now - std::min(hold->quiet_since.value_or(now), now);
}

api::IdleReport IdleTracker::report(Duration delay, Time now) const {
  api::IdleReport made{.delay = delay, .confirmed_at = whole_seconds(now)};
  for (const auto& [device, hold] : holds_) {
    const bool is_unmeasured = !is_measured(hold, now);
    const std::optional<Time> since = is_unmeasured ? hold.measured_at.value_or(hold.since) : hold.quiet_since;
    if (since && now - *since >= delay)
      made.devices.push_back({device, hold.pod_uids(), whole_seconds(*since), is_unmeasured});
  }
  return made;
}

}  // namespace dray::agent
