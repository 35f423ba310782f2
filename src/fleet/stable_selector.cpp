#include "fleet/stable_selector.h"

#include <algorithm>

#include "fleet/cards.h"
#include "fleet/select.h"

namespace dray::fleet {
namespace {

api::DeviceSelector selector_by_name(const Device& device) {
  return {.filter = {.driver = device.key.pool.driver, .pool = device.key.pool.name, .device = device.key.name}};
}

}  // namespace

api::DeviceSelector selector_for_device(const Fleet& fleet, const Device& device) {
  return device.id.empty() || card_id_of(device).empty() ? selector_by_name(device)
                                                         : selector_by_id(fleet, device.id, device);
}

api::DeviceSelector selector_for_card(const Fleet& fleet, const Device& card) {
  return card_id_of(card).empty() ? selector_by_name(card) : selector_by_id(fleet, card.card(), card);
}

api::DeviceSelector selector_by_id(const Fleet& fleet, const std::string& id, const api::DeviceIdentity& device) {
  api::DeviceSelector selector{.ids = {id}};
  if (device.key.pool.is_device_plugin()) {
    // A plugin's resource changes when its cards are partitioned, so the node takes the place of the pool.
    constexpr std::size_t shortest_uuid = 32;
    if (id.size() < shortest_uuid) selector.node = device.node;
    return selector;
  }
  const auto elsewhere = [&](const Device& other) { return other.published && other.node != device.node; };
  if (PciAddress::parse(id) || std::ranges::any_of(devices_in(select(selector, fleet)), elsewhere)) {
    selector.filter = {.driver = device.key.pool.driver, .pool = device.key.pool.name};
  }
  return selector;
}

}  // namespace dray::fleet
