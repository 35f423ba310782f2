// Checks on the GPUs behind device plugins, and on the agents that report them.

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "fleet/plugin_reports.h"
#include "fleet/plugin_usage.h"
#include "fleet/view.h"

namespace dray::explain {
namespace {

constexpr Code plugin_down{"PluginDown", Severity::Fault};
constexpr Code devices_unhealthy{"DevicesUnhealthy", Severity::Fault};
constexpr Code report_stale{"ReportStale", Severity::Warning};
constexpr Code report_stale_while_withholding{report_stale.name, Severity::Fault};
constexpr Code slipped_through{"SlippedThrough", Severity::Fault};

bool is_withholding(const api::PluginReport& report) {
  return std::ranges::any_of(report.status.devices, &api::PluginDevice::withheld);
}

void check_plugin_health(CheckContext& context, const fleet::Pool& pool) {
  const api::Node* node = find_in(context.fleet.nodes(), pool.node);
  const api::PluginReport* report = context.fleet.plugin_report_of(pool.node);
  // An upgrade stops the plugin on purpose, and the end of an agent that withholds a card has a finding of its own.
  const bool agent_is_to_blame = report && is_withholding(*report) && !fleet::why_stale(context.fleet, *report).empty();
  if (!node || !node->ready || !node->meta.annotation(api::keys::upgrade).empty() || agent_is_to_blame) return;

  const fleet::PluginUsage usage(context.fleet, pool);
  const std::string& resource = pool.key.driver;
  const std::size_t capacity = fleet::count_in(node->extended_capacity, resource);
  const std::string subject = fmt::format("{} on {}", resource, pool.node);
  if (capacity == 0 && usage.requested() > 0 && !node->allocatable.empty()) {
    context.report({plugin_down, subject, pool.node,
                    fmt::format("pods hold {} of it, but the node no longer has any", usage.requested()),
                    "check that the device plugin's pod runs on " + pool.node});
  } else if (usage.unhealthy() > 0 && usage.allocatable() == 0) {
    context.report({plugin_down, subject, pool.node,
                    fmt::format("the node has {} {}, of which 0 are healthy", capacity, resource),
                    "check that the device plugin's pod runs on " + pool.node + ", and read its log"});
  } else if (usage.unhealthy() > 0) {
    std::vector<std::string> names;
    for (const fleet::Device& device : pool.devices) {
      if (device.reported && !device.reported->healthy) names.push_back(device.key.name);
    }
    context.report({devices_unhealthy, subject, pool.node,
                    fmt::format("the device plugin calls {} of {} unhealthy{}{}", usage.unhealthy(), capacity,
                                names.empty() ? "" : ": ", join_some(names, ", ", 4)),
                    "read the log of the device plugin's pod on " + pool.node +
                        "; most plugins must be restarted once the card is repaired"});
  }
}

/// A plugin that restarts takes its resource back for a moment, and a pod may get a withheld card just then.
void check_late_holders(CheckContext& context, const fleet::Pool& pool) {
  const api::PluginReport* report = context.fleet.plugin_report_of(pool.node);
  if (!report || report->spec.withhold.empty()) return;
  for (const fleet::Device& device : pool.devices) {
    const fleet::DeviceView view = fleet::view_of(context.fleet, context.provenance, device, context.now);
    for (const fleet::AppliedTaint& applied : view.taints) {
      const std::optional<Time> since = applied.request ? applied.request->status.in_force_since : std::nullopt;
      const auto is_late = [&](const fleet::DeviceUse& use) { return since && use.pod->bound_at > since; };
      const fleet::DeviceUse* late = find_by(view.users, true, is_late);
      if (!late || applied.taint.effect == api::Effect::None) continue;
      context.report({slipped_through, "Pod/" + late->pod->meta.ref().text(), pool.node,
                      fmt::format("it got {} after {} was in force", device.key.short_text(), applied.source.text()),
                      "move it with: dray drain " + device.key.short_text()});
    }
  }
}

void check_report(CheckContext& context, const api::PluginReport& report) {
  const std::string& node = report.meta.name;
  const std::string why = fleet::why_stale(context.fleet, report);
  if (why.empty() || context.fleet.plugin_pools_of(node).empty()) return;
  const bool withholds = is_withholding(report);
  context.report(
      {withholds ? report_stale_while_withholding : report_stale, "node " + node, node,
       fmt::format(
           "{}, so what dray shows of its cards may be out of date{}", why,
           withholds
               ? ". The agent was withholding a card, so the node may offer no GPU until it is back, or that card again"
               : ""),
       fmt::format("start dray-agent there; if it is gone for good, run: kubectl delete pluginreport {}", node)});
}

}  // namespace

void check_device_plugins(CheckContext& context) {
  for (const auto& [key, pool] : context.fleet.pools()) {
    if (!key.is_device_plugin()) continue;
    check_plugin_health(context, pool);
    check_late_holders(context, pool);
  }
  for (const auto& [node, report] : context.fleet.plugin_reports()) check_report(context, *report);
}

}  // namespace dray::explain
