// How a Fleet finds, in the NodeInventories, the cards that are named by ID while no slice lists them.

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/fleet.h"
#include "fleet/patching.h"

namespace dray::fleet {
namespace {

template <class Devices>
const auto* find_card(const Devices& devices, const std::string& id) {
  return find_by(devices, true,
                 [&](const api::DeviceIdentity& device) { return equals_ignoring_case(device.card(), id); });
}

}  // namespace

void Fleet::recall(const std::string& id) {
  std::set<api::PoolKey> pools;
  for (const auto& [node, inventory] : inventories_) add_absent_card_from(inventory, id, "", pools);
  for (const api::PoolKey& key : pools) rebuild(key, patches_by_precedence(*this));
}

std::set<api::PoolKey> Fleet::add_absent_cards() {
  std::set<api::PoolKey> pools;
  if (changes_.taints.empty() && changes_.inventories.empty()) return pools;
  for (const auto& [name, taint] : taints_) {
    const bool is_new = changes_.taints.contains(name);
    const std::string& named_pool = taint.spec.selector.filter.pool;
    for (const std::string& id : taint.spec.selector.ids) {
      if (find_card(taint.status.devices, id)) continue;
      for (const auto& [node, inventory] : inventories_) {
        const auto is_named = [&](const api::PoolRecord& record) {
          return named_pool.empty() || record.pool.name == named_pool;
        };
        if ((is_new || changes_.inventories.contains(node)) && std::ranges::any_of(inventory.pools, is_named))
          add_absent_card_from(inventory, id, name, pools);
      }
    }
  }
  return pools;
}

void Fleet::add_absent_card_from(const api::Inventory& inventory, const std::string& id, const std::string& taint,
                                 std::set<api::PoolKey>& pools) {
  for (const api::PoolRecord& record : inventory.pools) {
    const api::DeviceIdentity* card = find_card(record.cards, id);
    if (!card || has_card(id, record.pool)) continue;
    absent_cards_by_taint_[taint].push_back(*card);
    pools.insert(record.pool);
  }
}

bool Fleet::has_card(const std::string& id, const api::PoolKey& likely_pool) const {
  const auto has_it = [&](const Pool& pool) { return find_card(pool.devices, id) != nullptr; };
  const Pool* likely = find_in(pools_, likely_pool);
  // The same PCI address on another node is another card's.
  return (likely && has_it(*likely)) ||
         (!PciAddress::parse(id) && std::ranges::any_of(pools_ | std::views::values, has_it));
}

}  // namespace dray::fleet
