#include "fleet/activity.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/agent_pod.h"
#include "fleet/cards.h"

namespace dray::fleet {
namespace {

bool is_agent_running(const Fleet& fleet, const api::HealthReport& report) {
  const api::AgentEndpoint agent = report.status.agent.value_or(api::AgentEndpoint{});
  return why_agent_is_down(fleet, report.meta.name, agent.pod, agent.pod_uid).empty();
}

api::DeviceKey key_in_idle_report(const Device& device) {
  return device.reported ? api::DeviceKey{{.driver = device.reported->resource}, device.reported->id} : device.key;
}

}  // namespace

std::string_view text_of(ActivityDoubt doubt) {
  switch (doubt) {
    case ActivityDoubt::Forbidden:
      return "listing healthreports is forbidden";
    case ActivityDoubt::NoAgent:
      return "no dray-agent reports on the node";
    case ActivityDoubt::StaleReport:
      return "the node's agent has stopped reporting";
    case ActivityDoubt::Unmeasured:
      return "the agent cannot read the utilisation";
    case ActivityDoubt::NoPod:
      return "a claim holds the GPU, and no pod uses that claim";
  }
  std::unreachable();
}

Activity activity_of(const Fleet& fleet, const Device& device, std::span<const DeviceUse> users, Time now) {
  const auto any_holder = [&](const auto& predicate) {
    return std::ranges::any_of(users, [&](const DeviceUse& use) { return !use.is_admin_access() && predicate(use); });
  };
  if (std::ranges::all_of(users, &DeviceUse::is_admin_access) || !is_accelerator(device.key.pool)) return {};
  if (fleet.is_forbidden(api::Kind::HealthReport)) return {.doubt = ActivityDoubt::Forbidden};
  const api::HealthReport* report = find_in(fleet.health_reports(), device.node);
  if (!report || !report->status.idle || device.is_anonymous()) return {.doubt = ActivityDoubt::NoAgent};
  if (!is_agent_running(fleet, *report)) return {.doubt = ActivityDoubt::StaleReport};
  if (!any_holder([](const DeviceUse& use) { return !use.pod_name.empty(); })) return {.doubt = ActivityDoubt::NoPod};

  const api::IdleReport& idle = *report->status.idle;
  const api::QuietDevice* quiet = find_by(idle.devices, key_in_idle_report(device), &api::QuietDevice::device);
  if (!quiet) return {};
  if (quiet->is_unmeasured) return {.doubt = ActivityDoubt::Unmeasured};
  if (now - idle.confirmed_at > api::IdleReport::lifetime) return {.doubt = ActivityDoubt::StaleReport};
  // A pod that has just got the device does not inherit the idle time of the one before it.
  if (any_holder([&](const DeviceUse& use) { return use.pod && !quiet->pod_uids.contains(use.pod->meta.uid); }))
    return {};
  return {.idle_since = quiet->since};
}

}  // namespace dray::fleet
