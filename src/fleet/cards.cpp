#include "fleet/cards.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::fleet {
namespace {

SharedString text_in(const api::Device& device, std::string_view driver, std::string_view attribute) {
  const api::Attribute* value = find_entry(*device.attributes, driver, attribute);
  if (const auto* number = std::get_if<std::int64_t>(value)) return std::to_string(*number);
  const auto* text = std::get_if<SharedString>(value);
  return text ? *text : "";
}

SharedString first_text_in(const api::Device& device, std::string_view driver, const vendors::Names& attributes) {
  for (const std::string_view attribute : attributes) {
    if (SharedString text = text_in(device, driver, attribute); !text.empty()) return text;
  }
  return "";
}

/// Whether a device belongs to a card by its PCI address. A device that has been put into the slot of an absent card
/// does not, but the absent card's passthrough entry does.
bool shares_slot(const Device& card, const Device& device) {
  const bool is_replacement = (card.published == nullptr) != (device.published == nullptr) &&
                              (card.published ? card : device).role != Role::Passthrough;
  return card.pci_address && card.pci_address == device.pci_address && !is_replacement;
}

/// The device with the lowest rank is the one that stands for its card.
auto rank_of(const Device& device) {
  return std::tuple(device.role == Role::Passthrough, !device.published, !device.parent_id.empty());
}

}  // namespace

CardReader::CardReader(std::string_view driver, const IdAttributes* ids) : driver_(vendors::driver_named(driver)) {
  if (!ids) return;
  driver_.id_attributes = {ids->id};
  driver_.parent_id_attributes = {ids->parent_id};
  driver_.unparented_partition = {};
}

void CardReader::identify(Device& device) const {
  const std::string& driver = device.key.pool.driver;
  const auto first = [&](const vendors::Names& attributes) {
    return first_text_in(*device.published, driver, attributes);
  };
  const auto is = [&](const vendors::Marker& marker) {
    return !marker.attribute.empty() && text_in(*device.published, driver, marker.attribute) == marker.value;
  };
  device.id = first(driver_.id_attributes);
  device.parent_id = first(driver_.parent_id_attributes);
  device.pci_address = PciAddress::parse(first(driver_.pci_attributes));
  device.model = first(driver_.model_attributes);

  if (device.parent_id.empty() && device.pci_address && is(driver_.unparented_partition)) {
    device.pci_address->function = 0;
    device.parent_id = device.pci_address->text();
    if (equals_ignoring_case(device.id, device.parent_id)) device.id = {};
  }
  if (!device.parent_id.empty()) device.role = Role::Partition;
  if (is(driver_.passthrough)) device.role = Role::Passthrough;
  if (is(driver_.whole_node)) device.role = Role::WholeNode;
}

void group_into_cards(Pool& pool) {
  std::vector<Device>& devices = pool.devices;
  std::vector<std::uint32_t> best_first(devices.size());
  std::ranges::copy(std::views::iota(0U, static_cast<std::uint32_t>(devices.size())), best_first.begin());
  std::ranges::sort(best_first, {}, [&](std::uint32_t index) { return std::pair(rank_of(devices[index]), index); });

  const bool ids_differ = !vendors::driver_named(pool.key.driver).shares_id;
  std::vector<std::uint32_t> cards;
  for (const std::uint32_t index : best_first) {
    Device& device = devices[index];
    const bool has_id = ids_differ && !device.card().empty();
    const auto is_same_physical_card = [&](std::uint32_t candidate) {
      const Device& card = devices[candidate];
      return ((has_id && equals_ignoring_case(card.card(), device.card())) || shares_slot(card, device)) &&
             card.node == device.node;
    };
    const std::uint32_t* card = has_id || device.pci_address ? find_by(cards, true, is_same_physical_card) : nullptr;
    device.card_index = card ? *card : index;
    if (!card) cards.push_back(index);

    if (!device.published && !device.parent_id.empty()) device.role = Role::Partition;
    // A card that only a claim mentions has no known model. A node's cards are nearly always alike, so it gets that of
    // the first.
    if (!device.published && device.model.empty()) device.model = devices[cards.front()].model;
    if (device.card_index == index) continue;
    device.model = pool.card_of(device).model;
    if (!device.pci_address) device.pci_address = pool.card_of(device).pci_address;
  }
}

std::string_view card_id_of(const api::DeviceIdentity& device) {
  return vendors::driver_named(device.key.pool.driver).shares_id ? std::string_view() : device.card().view();
}

bool is_same_card(const api::DeviceIdentity& a, const api::DeviceIdentity& b) {
  if (a.key.pool != b.key.pool && card_pool_of(a.key.pool) != card_pool_of(b.key.pool)) return false;
  if (card_id_of(a).empty() || card_id_of(b).empty()) return a.key.name == b.key.name;
  return equals_ignoring_case(a.card(), b.card());
}

std::string serial_of(const Device& device) {
  const std::string& driver = device.key.pool.driver;
  return device.effective
             ? first_text_in(*device.effective, driver, vendors::driver_named(driver).serial_attributes).str()
             : "";
}

bool is_accelerator(const api::PoolKey& pool) { return vendors::driver_named(pool.driver).is_accelerator; }

const vendors::Vendor* vendor_of(const api::PoolKey& pool) {
  return pool.is_device_plugin() ? vendors::vendor_of_resource(pool.driver) : vendors::vendor_of_driver(pool.driver);
}

api::PoolKey card_pool_of(const api::PoolKey& pool) {
  const vendors::Vendor* vendor = pool.is_device_plugin() ? vendor_of(pool) : nullptr;
  return vendor ? api::PoolKey{std::string(vendor->resources.front()), pool.name} : pool;
}

CardKey card_key_of(const Device& device) {
  return {card_pool_of(device.key.pool), device.key.pool.is_device_plugin() ? device.card_number : device.card_index};
}

}  // namespace dray::fleet
