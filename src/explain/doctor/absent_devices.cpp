#include "explain/doctor/absent_devices.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/select.h"
#include "plan/recovery/watchdog.h"
#include "scheduler/gpu_nodes.h"
#include "vendors/vendors.h"

namespace dray::explain {
namespace {

bool may_select_in(const api::DeviceSelector& selector, const api::PoolKey& pool, const std::string& node) {
  return selector.filter.admits(pool) && (selector.node.empty() || node.empty() || selector.node == node);
}

std::string why_pool_is_absent(const fleet::Fleet& fleet, const api::PoolKey& pool) {
  const api::PoolState state = plan::observed_state_of(fleet, pool);
  return state == api::PoolState::Present ? "" : fmt::format("pool {} is {}", pool.text(), to_lower(name_of(state)));
}

std::string why_remembered_devices_are_absent(const fleet::Fleet& fleet, const api::DeviceSelector& selector,
                                              const api::PoolRecord& record) {
  std::string why = why_pool_is_absent(fleet, record.pool);
  if (selector.ids.empty()) return why;
  for (const api::DeviceIdentity& card : record.cards) {
    const auto names_it = [&](const std::string& id) { return fleet::is_or_belongs_to(card, id); };
    if (!std::ranges::any_of(selector.ids, names_it)) continue;
    if (!why.empty()) return why;
    if (!is_published(fleet.pools().at(record.pool), card))
      return fmt::format("card {} is missing from pool {}", card.card(), record.pool.text());
  }
  return "";
}

}  // namespace

bool is_published(const fleet::Pool& pool, const api::DeviceIdentity& card) {
  // A card that is passed through to a virtual machine is listed under another ID, at the same address.
  return std::ranges::any_of(pool.devices, [&](const fleet::Device& device) {
    return device.published && (equals_ignoring_case(device.card(), card.card()) ||
                                (card.pci_address && device.pci_address == card.pci_address));
  });
}

std::string why_devices_may_be_absent(const fleet::Fleet& fleet, const api::DeviceSelector& selector) {
  for (const auto& [node, inventory] : fleet.inventories()) {
    for (const api::PoolRecord& record : inventory.pools) {
      if (!may_select_in(selector, record.pool, node)) continue;
      if (std::string why = why_remembered_devices_are_absent(fleet, selector, record); !why.empty()) return why;
    }
  }
  for (const auto& [key, pool] : fleet.dra_pools()) {
    if (!pool.complete && !fleet.inventories().contains(pool.node) && may_select_in(selector, key, pool.node))
      return why_pool_is_absent(fleet, key);
  }
  const std::string& node = selector.node.empty() ? selector.filter.pool : selector.node;
  if (fleet.nodes().contains(node) && fleet.pools_of(node).empty() && fleet.plugin_pools_of(node).empty())
    return fmt::format("node {} publishes no device", node);
  if (looks_scaled_to_zero(fleet)) return "the cluster has no GPU node";
  return fleet.pools().empty() ? "no node publishes any device" : "";
}

bool looks_scaled_to_zero(const fleet::Fleet& fleet) {
  const auto remembers_gpus = [](const api::Inventory& inventory) {
    return std::ranges::any_of(inventory.pools, fleet::is_accelerator, &api::PoolRecord::pool);
  };
  // A driver's usual class bears its name.
  const auto may_be_for_gpus = [](const std::string& name) { return vendors::driver_named(name).is_accelerator; };
  return scheduler::lacks_gpu_nodes(fleet) &&
         std::ranges::any_of(fleet.classes() | std::views::keys, may_be_for_gpus) &&
         std::ranges::none_of(fleet.inventories() | std::views::values, remembers_gpus);
}

}  // namespace dray::explain
