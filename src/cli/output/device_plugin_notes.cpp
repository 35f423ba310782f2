#include "cli/output/device_plugin_notes.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "fleet/plugin_reports.h"

namespace dray::cli {
namespace {

/// The vendor of the query's --driver; null if the query is not limited to one vendor.
const vendors::Vendor* vendor_in(const fleet::Query& query) { return fleet::vendor_of({query.driver}); }

/// The nodes within the query whose GPUs behind a device plugin no taint with that query would select.
std::vector<const api::Node*> plugin_nodes_in(const Snapshot& snapshot, const fleet::Query& query) {
  if (!query.driver.empty() && (!vendor_in(query) || !vendors::driver_named(query.driver).is_accelerator)) return {};
  std::vector<const api::Node*> nodes = query.filter().is_for_dra() ? fleet::plugin_nodes_of(snapshot.fleet)
                                                                    : fleet::anonymous_plugin_nodes_of(snapshot.fleet);
  std::erase_if(nodes, [&](const api::Node* node) {
    const bool is_named = query.targets.empty() || find_by(query.targets, node->meta.name, fleet::node_named);
    const bool has_labels = !query.node_labels || api::matches(*query.node_labels, node->meta.labels);
    return !is_named || !has_labels || fleet::plugin_offer_of(snapshot.fleet, *node, vendor_in(query)).empty();
  });
  return nodes;
}

/// The device plugin nodes that the query selects as whole nodes, and not by their devices' class or attributes.
std::vector<const api::Node*> selected_plugin_nodes(const Snapshot& snapshot, const fleet::Query& query) {
  const bool picks_nodes =
      query.node_labels || !query.targets.empty() || query.all || api::PoolKey{query.driver}.is_device_plugin();
  return picks_nodes && !query.filter().needs_cel() ? plugin_nodes_in(snapshot, query)
                                                    : std::vector<const api::Node*>{};
}

std::size_t gpus_in(const std::vector<fleet::PluginRequest>& requests) {
  std::size_t count = 0;
  for (const fleet::PluginRequest& request : requests) count += request.gpus();
  return count;
}

std::string holders_in(const std::vector<fleet::PluginRequest>& requests) {
  std::vector<std::string> lines;
  lines.reserve(requests.size());
  for (const fleet::PluginRequest& request : requests)
    lines.push_back(fmt::format("pod {} holds {}", request.pod->meta.ref().text(), request.text()));
  return lines.empty() ? "no pod holds any now" : join_some(std::move(lines), ", ", 3);
}

}  // namespace

void note_filtered_plugin_nodes(const Snapshot& snapshot, const fleet::Query& query) {
  if (query.filter().is_for_dra()) note_untaintable_nodes(snapshot, query);
}

void note_anonymous_devices(std::span<const fleet::DeviceView> views) {
  if (std::ranges::none_of(views, &fleet::Device::is_anonymous, &fleet::DeviceView::device)) return;
  print_note_once(
      "note: a name with # stands for one of a node's devices, not for a particular card; only dray-agent can tell "
      "which pod has which");
}

Result<> check_can_withhold(const Snapshot& snapshot, const fleet::Query& query,
                            std::span<const fleet::Device> devices) {
  if (query.targets.empty()) return {};
  for (const fleet::Device& device : devices) {
    const std::string why =
        device.key.pool.is_device_plugin() ? fleet::why_cannot_withhold(snapshot.fleet, device.node) : "";
    if (why.empty()) continue;
    return fail(Fault::Rejected,
                "nothing was changed: node {0} offers {1} through a device plugin, and {2}. Start the agent there, or "
                "work on the whole node, as in: dray cordon node/{0}",
                device.node, device.card(), why);
  }
  return {};
}

void note_untaintable_nodes(const Snapshot& snapshot, const fleet::Query& query) {
  std::vector<std::string> names;
  for (const api::Node* node : plugin_nodes_in(snapshot, query)) names.push_back(node->meta.name);
  if (names.empty()) return;
  const std::string nodes = counted(names.size(), "node");
  print_note_once(fmt::format("note: this leaves out the GPUs that a device plugin offers on {} ({})", nodes,
                              join_some(std::move(names), ", ", 3)));
}

void warn_if_offered_twice(const Snapshot& snapshot, const fleet::Device& device) {
  const api::Node* node = find_in(snapshot.fleet.nodes(), device.node);
  if (!node || !fleet::is_offered_twice(snapshot.fleet, *node, device.key.pool)) return;
  const vendors::Vendor* vendor = vendors::vendor_of_driver(device.key.pool.driver);
  warn(fmt::format("node {} also offers {} through a device plugin, {}; {}", device.node,
                   fleet::plugin_offer_of(snapshot.fleet, *node, vendor),
                   fleet::why_cannot_withhold(snapshot.fleet, device.node).empty()
                       ? "so two pods can get one card"
                       : "which a cordon of a card does not bind",
                   holders_in(fleet::plugin_gpu_requests_on(snapshot.fleet, device.node, vendor))));
}

void warn_of_untainted_nodes(const Snapshot& snapshot, const fleet::Query& query) {
  const auto nodes = selected_plugin_nodes(snapshot, query);
  if (nodes.empty()) return note_untaintable_nodes(snapshot, query);
  for (const api::Node* node : nodes) {
    warn(fmt::format(
        "node {} stays in service: it offers {} through a device plugin, which a taint does not bind; {}. To close it: "
        "dray cordon node/{}",
        node->meta.name, fleet::plugin_offer_of(snapshot.fleet, *node, vendor_in(query)),
        holders_in(fleet::plugin_gpu_requests_on(snapshot.fleet, node->meta.name, vendor_in(query))), node->meta.name));
  }
}

Result<> check_no_busy_plugin_node(const Snapshot& snapshot, const fleet::Query& query) {
  std::vector<std::string> targets;
  std::size_t busy = 0;
  for (const api::Node* node : selected_plugin_nodes(snapshot, query)) {
    const auto requests = fleet::plugin_gpu_requests_on(snapshot.fleet, node->meta.name, vendor_in(query));
    if (!requests.empty()) targets.push_back("node/" + node->meta.name);
    busy += gpus_in(requests);
  }
  if (targets.empty()) return {};
  return fail(Fault::Rejected,
              "NOT drained: pods hold {} through a device plugin on {}; to move them, run: dray drain {}",
              counted(busy, "GPU"), counted(targets.size(), "selected node"), join(targets, " "));
}

}  // namespace dray::cli
