#include "fleet/device_plugins.h"

#include <algorithm>
#include <limits>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"

namespace dray::fleet {
namespace {

std::size_t whole_units_in(const Quantity& amount) {
  constexpr Quantity::Nanos most = std::numeric_limits<std::uint32_t>::max();
  return static_cast<std::size_t>(std::clamp<Quantity::Nanos>(amount.nanos() / Quantity::nanos_per_unit, 0, most));
}

bool is_wanted(const vendors::Vendor* found, const vendors::Vendor* wanted) {
  return found && (!wanted || found == wanted);
}

}  // namespace

std::size_t PluginRequest::gpus() const {
  return vendor && vendor->counts_devices(resource) ? whole_units_in(amount) : 0;
}

std::vector<PluginRequest> plugin_requests_of(const api::Pod& pod) {
  const bool has_extended_claim = std::ranges::any_of(pod.claims, &api::PodClaim::extended);
  std::vector<PluginRequest> requests;
  for (const auto& [resource, amount] : pod.requests) {
    const bool is_served_by_dra = has_extended_claim && !find_by(pod.plugin_uses, resource, &api::PluginUse::resource);
    if (api::is_extended_resource(resource) && !is_served_by_dra)
      requests.push_back({&pod, resource, amount, vendors::vendor_of_resource(resource)});
  }
  return requests;
}

std::vector<PluginRequest> plugin_gpu_requests_on(const Fleet& fleet, const std::string& node,
                                                  const vendors::Vendor* vendor) {
  std::vector<PluginRequest> requests;
  for (const api::Pod* pod : fleet.non_dra_gpu_pods_on(node)) {
    std::ranges::copy_if(plugin_requests_of(*pod), std::back_inserter(requests),
                         [&](const PluginRequest& request) { return is_wanted(request.vendor, vendor); });
  }
  return requests;
}

std::vector<PluginRequest> uncounted_requests_on(const Fleet& fleet, const std::string& node,
                                                 const vendors::Vendor* vendor) {
  std::vector<PluginRequest> requests = plugin_gpu_requests_on(fleet, node, vendor);
  std::set<const api::Pod*> counted;
  for (const PluginRequest& request : requests) {
    if (request.gpus() > 0 || api::daemon_set_of(*request.pod)) counted.insert(request.pod);
  }
  std::erase_if(requests, [&](const PluginRequest& request) {
    return counted.contains(request.pod) || request.amount.nanos() == 0;
  });
  return requests;
}

bool has_only_device_plugins(const Fleet& fleet) {
  return !fleet.pools().empty() && fleet.dra_pools().empty() && fleet.classes().empty() && fleet.claims().empty() &&
         !fleet.is_forbidden(api::Kind::Slice);
}

std::string plugin_offer_of(const Fleet& fleet, const api::Node& node, const vendors::Vendor* vendor) {
  std::vector<std::string> offers;
  for (const auto& [resource, amount] : node.extended_capacity) {
    if (is_wanted(vendors::vendor_of_resource(resource), vendor)) offers.push_back(amount.text() + " " + resource);
  }
  if (!offers.empty()) return join(offers, ", ");
  const std::vector<PluginRequest> requests = plugin_gpu_requests_on(fleet, node.meta.name, vendor);
  return requests.empty() ? "" : requests.front().resource;
}

bool is_offered_twice(const Fleet& fleet, const api::Node& node, const api::PoolKey& pool) {
  if (node.extended_capacity.empty() && fleet.non_dra_gpu_pods_on(node.meta.name).empty()) return false;
  const vendors::Vendor* vendor = vendors::vendor_of_driver(pool.driver);
  return vendor && is_accelerator(pool) && !plugin_offer_of(fleet, node, vendor).empty();
}

std::vector<const api::Node*> plugin_nodes_of(const Fleet& fleet) {
  std::vector<const api::Node*> nodes;
  for (const auto& [name, node] : fleet.nodes()) {
    if (!plugin_offer_of(fleet, node).empty()) nodes.push_back(&node);
  }
  return nodes;
}

std::vector<const api::Node*> anonymous_plugin_nodes_of(const Fleet& fleet) {
  const auto is_anonymous = [](const Pool* pool) { return std::ranges::all_of(pool->devices, &Device::is_anonymous); };
  std::vector<const api::Node*> nodes = plugin_nodes_of(fleet);
  std::erase_if(nodes, [&](const api::Node* node) {
    const std::vector<const Pool*> pools = fleet.plugin_pools_of(node->meta.name);
    return !pools.empty() && std::ranges::none_of(pools, is_anonymous);
  });
  return nodes;
}

api::CardCounts plugin_cards_on(const Fleet& fleet, const std::string& node) {
  std::map<CardKey, const Device*> cards;
  for (const Pool* pool : fleet.plugin_pools_of(node)) {
    for (const Device* card : pool->cards()) cards.emplace(card_key_of(*card), card);
  }
  api::CardCounts counts;
  for (const auto& [key, card] : cards) {
    // An absent card may still count in its node's capacity, and then has an anonymous twin.
    if (card->published) ++counts[card_model_of(*card)];
  }
  return counts;
}

std::size_t count_in(const api::Entries<Quantity>& amounts, std::string_view resource) {
  const Quantity* amount = find_in(amounts, resource);
  return amount ? whole_units_in(*amount) : 0;
}

}  // namespace dray::fleet
