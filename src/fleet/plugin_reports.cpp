#include "fleet/plugin_reports.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/agent_pod.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"

namespace dray::fleet {

std::string why_stale(const Fleet& fleet, const api::PluginReport& report) {
  const api::PluginReportStatus& status = report.status;
  if (status.stopped_at) return "its agent stopped at " + format_time(*status.stopped_at);
  return why_agent_is_down(fleet, report.meta.name, status.agent_pod, status.agent_pod_uid);
}

std::string why_stale(const Fleet& fleet, const Device& device) {
  const api::PluginReport* report = device.reported ? fleet.plugin_report_of(device.node) : nullptr;
  return report ? why_stale(fleet, *report) : "";
}

std::string why_cannot_withhold(const Fleet& fleet, const std::string& node) {
  const api::PluginReport* report = fleet.plugin_report_of(node);
  if (!report) {
    if (fleet.is_forbidden(api::Kind::PluginReport)) return "listing pluginreports is forbidden";
    if (fleet.unreadable().contains({api::Kind::PluginReport, {.name = node}}))
      return "its PluginReport cannot be read";
    return "no dray-agent reports on it";
  }
  if (std::string why = why_stale(fleet, *report); !why.empty()) return why;
  return report->status.cannot_withhold.empty() ? ""
                                                : "its agent cannot withhold a card: " + report->status.cannot_withhold;
}

const api::WithheldCard* order_to_withhold(const api::PluginReport& report, std::string_view card) {
  return find_by(report.spec.withhold, true,
                 [&](const api::WithheldCard& order) { return equals_ignoring_case(order.id, card); });
}

bool is_card_offered(const api::PluginReport& report, std::string_view card) {
  return std::ranges::any_of(report.status.devices, [&](const api::PluginDevice& device) {
    return device.is_offered() && equals_ignoring_case(device.card, card);
  });
}

bool is_card_withheld(const api::PluginReport& report, std::string_view card) {
  if (!order_to_withhold(report, card) || is_card_offered(report, card)) return false;
  // A card that is absent or unhealthy is not offered either, but could return unless the agent has seen the order.
  return report.status.observed_generation >= report.meta.generation ||
         std::ranges::any_of(report.status.devices, [&](const api::PluginDevice& device) {
           return device.withheld && equals_ignoring_case(device.card, card);
         });
}

std::string unnamed_resource_beside(const Fleet& fleet, const Device& device) {
  const api::Node* node = find_in(fleet.nodes(), device.node);
  const api::PluginReport* report = fleet.plugin_report_of(device.node);
  const vendors::Vendor* vendor = vendor_of(device.key.pool);
  if (!node || !report) return "";
  for (const auto& [resource, amount] : node->allocatable) {
    if (vendors::vendor_of_resource(resource) != vendor || !vendor->counts_devices(resource) ||
        count_in(node->allocatable, resource) == 0)
      continue;
    if (vendors::fits_any(resource, vendor->overlapping_resources) ||
        !find_by(report->status.devices, resource, &api::PluginDevice::resource))
      return resource.str();
  }
  return "";
}

bool is_withheld(const Fleet& fleet, const Device& device) {
  const api::PluginReport* report = fleet.plugin_report_of(device.node);
  return report && why_stale(fleet, *report).empty() && is_card_withheld(*report, device.card()) &&
         unnamed_resource_beside(fleet, device).empty();
}

std::size_t count_offered(const api::PluginReport& report, std::string_view resource) {
  return static_cast<std::size_t>(std::ranges::count_if(report.status.devices, [&](const api::PluginDevice& device) {
    return device.resource == resource && device.is_offered();
  }));
}

}  // namespace dray::fleet
