// Checks on the GPUs behind device plugins, and on the agents that report them.

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "fleet/plugin_reports.h"
#include "fleet/plugin_usage.h"
#include "plan/taint/withholding.h"

namespace dray::explain {
namespace {

constexpr Code plugin_down{"PluginDown", Severity::Fault};
constexpr Code devices_unhealthy{"DevicesUnhealthy", Severity::Fault};
constexpr Code report_stale{"ReportStale", Severity::Warning};
constexpr Code report_stale_while_withholding{report_stale.name, Severity::Fault};
constexpr Code withholding_left_over{"WithholdingLeftOver", Severity::Fault};
constexpr Code slipped_through{"SlippedThrough", Severity::Fault};

bool is_withholding(const api::PluginReport& report) {
  return std::ranges::any_of(report.status.devices, &api::PluginDevice::withheld);
}

void check_plugin_health(CheckContext& context, const fleet::Pool& pool) {
  const api::Node* node = find_in(context.fleet.nodes(), pool.node);
  const api::PluginReport* report = context.fleet.plugin_report_of(pool.node);
  // An upgrade or a repair stops the plugin on purpose. The end of an agent that withholds a card has a finding of its
  // own.
  const bool agent_is_to_blame = report && is_withholding(*report) && !fleet::why_stale(context.fleet, *report).empty();
  if (!node || !node->ready || api::has_operation_record(node->meta) || agent_is_to_blame) return;

  const fleet::PluginUsage usage(context.fleet, pool);
  const std::string& resource = pool.key.driver;
  const std::size_t capacity = fleet::count_in(node->extended_capacity, resource);
  const std::string subject = fmt::format("{} on {}", resource, pool.node);
  if (capacity == 0 && usage.requested() > 0 && !node->allocatable.empty()) {
    context.report({plugin_down, subject, pool.node,
                    fmt::format("pods hold {} of it, but the node no longer has any", usage.requested()),
                    fmt::format("check that the device plugin's pod runs on {} (see: {})", pool.node,
                                command_to_list_pods_on(pool.node))});
  } else if (usage.unhealthy() > 0 && usage.allocatable() == 0) {
    context.report(
        {plugin_down, subject, pool.node, fmt::format("the node has {} {}, of which 0 are healthy", capacity, resource),
         fmt::format("check that the device plugin's pod runs on {}, and read its log{} (see: {})", pool.node,
                     report && is_withholding(*report) ? "; check dray-agent too, which withholds a card there" : "",
                     command_to_list_pods_on(pool.node))});
  } else if (usage.unhealthy() > 0) {
    std::vector<std::string> names;
    for (const fleet::Device& device : pool.devices) {
      if (device.reported && !device.reported->healthy) names.push_back(device.key.name);
    }
    context.report({devices_unhealthy, subject, pool.node,
                    fmt::format("the device plugin calls {} of {} unhealthy{}{}", usage.unhealthy(), capacity,
                                names.empty() ? "" : ": ", join_some(names, ", ", 4)),
                    fmt::format("read the log of the device plugin's pod on {}; most plugins must be restarted once "
                                "the card is repaired (see: {})",
                                pool.node, command_to_list_pods_on(pool.node))});
  }
}

/// A plugin that restarts takes its resource back for a moment, and a pod may get a withheld card just then.
void check_late_holders(CheckContext& context, const fleet::Pool& pool) {
  const api::PluginReport* report = context.fleet.plugin_report_of(pool.node);
  if (!report || report->spec.withhold.empty()) return;
  const fleet::PluginUsage usage(context.fleet, pool);
  for (const fleet::Device& device : pool.devices) {
    const api::WithheldCard* order = fleet::order_to_withhold(*report, device.card());
    for (const fleet::DeviceUse& use : usage.uses_of(device)) {
      if (!order || use.pod->bound_at <= order->since) continue;
      context.report(
          slipped_through, "Pod/" + use.pod->meta.ref().text(), pool.node,
          fmt::format("it got {}, which was to be withheld since {}", device.key.short_text(),
                      format_time(order->since)),
          remedy_by_draining(context, device, "move the pod off the card", "a pod got it while it was cordoned"));
    }
  }
}

void check_leftovers(CheckContext& context) {
  const Remedy remedy = remedy_for_leftover(context);
  for (const auto& [name, node] : context.fleet.nodes()) {
    if (!plan::is_left_closed(node, context.now)) continue;
    context.report(withholding_left_over, "node " + name, name,
                   fmt::format("it still has the taint {}, and takes no new pods", api::keys::withholding), remedy);
  }
  for (const auto& [node, report] : context.fleet.plugin_reports()) {
    for (const api::WithheldCard& order : report->spec.withhold) {
      if (!plan::is_orphan(context.fleet, order) || context.fleet.is_forbidden(api::Kind::DeviceTaint)) continue;
      context.report(
          withholding_left_over, "node " + node, node,
          fmt::format("its agent withholds {} for DeviceTaint/{}, which is gone", order.id, join(order.taints, ", ")),
          remedy);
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
               ? ". The agent was withholding a card; without it the node may offer no GPU, or offer that card again"
               : ""),
       fmt::format("start dray-agent there. Only if it is gone for good, {}delete its report",
                   withholds ? "restart the node's device plugin, which returns the card to service, and " : ""),
       kubectl("delete", {api::Kind::PluginReport, report.meta.ref()})});
}

}  // namespace

void check_device_plugins(CheckContext& context) {
  for (const auto& [key, pool] : context.fleet.pools()) {
    if (!key.is_device_plugin()) continue;
    check_plugin_health(context, pool);
    check_late_holders(context, pool);
  }
  for (const auto& [node, report] : context.fleet.plugin_reports()) check_report(context, *report);
  check_leftovers(context);
}

}  // namespace dray::explain
