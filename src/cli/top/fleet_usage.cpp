#include "cli/top/fleet_usage.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/cards.h"
#include "fleet/device_uses.h"
#include "fleet/plugin_usage.h"

namespace dray::cli {
namespace {

void add_holders(GpuNode& node, const std::vector<fleet::DeviceUse>& uses) {
  for (const fleet::DeviceUse& use : uses) {
    if (!use.is_admin_access() && !use.pod_name.empty()) node.pods.insert({use.ns(), use.pod_name});
  }
}

}  // namespace

api::Named<GpuNode> gpu_nodes_in(const fleet::Fleet& fleet) {
  api::Named<GpuNode> nodes;
  // By node and by driver or resource, since a node may offer the same cards both ways.
  std::map<std::pair<std::string, api::PoolKey>, std::set<fleet::CardKey>> cards;
  for (const auto& [key, pool] : fleet.pools()) {
    if (!fleet::is_accelerator(key) || pool.node.empty()) continue;
    std::optional<fleet::PluginUsage> usage;
    if (key.is_device_plugin()) usage.emplace(fleet, pool);
    for (const fleet::Device& device : pool.devices) {
      GpuNode& node = nodes[pool.node];
      auto& of_driver = cards[{pool.node, fleet::card_pool_of(key)}];
      if (device.published && device.role != fleet::Role::WholeNode) of_driver.insert(fleet::card_key_of(device));
      node.cards = std::max(node.cards, of_driver.size());
      add_holders(node, usage ? usage->uses_of(device) : fleet::claim_uses_of(fleet, device.key));
    }
  }
  for (const auto& [node, report] : fleet.health_reports()) {
    if (!report.status.cards.empty()) nodes.try_emplace(node);
  }
  return nodes;
}

void note_incomplete_nodes(FleetUsage& usage, const api::Named<GpuNode>& nodes) {
  api::Named<std::vector<explain::CardUsage*>> by_node;
  for (explain::CardUsage& card : usage.cards) by_node[card.node].push_back(&card);
  for (const auto& [name, cards] : by_node) {
    const GpuNode* node = find_in(nodes, name);
    if (!node) continue;
    if (cards.size() < node->cards)
      usage.incomplete_nodes[name] = fmt::format("they show {} of its {} cards", cards.size(), node->cards);
    if (node->pods.empty() || std::ranges::any_of(cards, [](const auto* card) { return !card->pods().empty(); }))
      continue;
    for (explain::CardUsage* card : cards) card->names_its_pods = false;
    usage.incomplete_nodes.emplace(name, "they do not name the pods that hold its GPUs");
  }
}

}  // namespace dray::cli
