#include "fleet/device_plugins.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"

namespace dray::fleet {
namespace {

std::size_t device_count_in(const Quantity& amount, std::string_view resource, const vendors::Vendor* vendor) {
  if (!vendor || vendors::fits_any(resource, vendor->measures)) return 0;
  return static_cast<std::size_t>(amount.nanos() / Quantity::nanos_per_unit);
}

bool is_wanted(const vendors::Vendor* found, const vendors::Vendor* wanted) {
  return found && (!wanted || found == wanted);
}

}  // namespace

std::size_t PluginRequest::gpus() const { return device_count_in(amount, resource, vendor); }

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

api::CardCounts plugin_cards_of(const api::Node& node) {
  api::CardCounts cards;
  for (const auto& [resource, amount] : node.extended_capacity) {
    const vendors::Vendor* vendor = vendors::vendor_of_resource(resource);
    if (!vendor) continue;
    std::size_t& count =
        cards[{std::string(vendor->resources.front()), std::string(node.meta.label(vendor->model_label))}];
    const std::int64_t labelled = parse_integer(node.meta.label(vendor->count_label)).value_or(0);
    count = labelled > 0 ? static_cast<std::size_t>(labelled) : count + device_count_in(amount, resource, vendor);
  }
  return cards;
}

}  // namespace dray::fleet
