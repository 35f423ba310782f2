#include "plan/recovery/inventory.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "plan/recovery/driver_taints.h"

namespace dray::plan {
namespace {

using Cards = std::vector<api::DeviceIdentity>;

/// For each card with an ID, its whole device if that is published, or else its first partition.
Cards published_cards(const fleet::Pool& pool) {
  std::map<std::string, const api::DeviceIdentity*> by_id;
  for (const fleet::Device& device : pool.devices) {
    if (!device.published || fleet::card_id_of(device).empty() || device.role == fleet::Role::Passthrough) continue;
    const api::DeviceIdentity*& chosen = by_id[to_lower(device.card())];
    if (!chosen || (device.parent_id.empty() && !chosen->parent_id.empty())) chosen = &device;
  }
  Cards cards;
  cards.reserve(by_id.size());
  for (const auto& [id, device] : by_id) cards.push_back(*device);
  return cards;
}

std::set<std::string> ids_of(const Cards& cards) {
  std::set<std::string> ids;
  for (const api::DeviceIdentity& card : cards) ids.insert(to_lower(card.card()));
  return ids;
}

/// The earlier cards that are not present, in their earlier order. A record lists absent cards after the present ones,
/// so the cards that left last come first.
Cards absent_cards(Cards earlier, const Cards& present) {
  const std::set<std::string> present_ids = ids_of(present);
  std::erase_if(earlier, [&](const api::DeviceIdentity& card) {
    return present_ids.contains(to_lower(card.card())) ||
           (card.pci_address && find_by(present, card.pci_address, &api::DeviceIdentity::pci_address));
  });
  return earlier;
}

}  // namespace

void update_card_records(api::PoolRecord& record, const fleet::Pool& pool) {
  // Only a pool that is all there shows which cards are absent, and which taints the driver has lifted.
  const bool is_whole = pool.complete && std::ranges::any_of(pool.devices, [](const auto& device) {
                          return device.published != nullptr;
                        });
  Cards cards = published_cards(pool);
  Cards absent = absent_cards(record.cards, cards);
  if (is_whole && absent.size() > most_absent_cards) absent.resize(most_absent_cards);
  cards.insert(cards.end(), absent.begin(), absent.end());

  const std::set<std::string> absent_ids = ids_of(absent);
  std::set<api::DriverTaint> taints;
  for (const api::DriverTaint& earlier : record.driver_taints) {
    if (!is_whole || absent_ids.contains(to_lower(earlier.card))) taints.insert(earlier);
  }
  for (const api::DriverTaint& taint : driver_taints_in(pool)) taints.insert(taint);

  record.cards = std::move(cards);
  record.driver_taints.assign(taints.begin(), taints.end());
}

}  // namespace dray::plan
