#pragma once

// A card is a physical device: all the entries on one node that have its ID, its parent ID or its PCI address.

#include <string>
#include <string_view>

#include "api/upgrade.h"
#include "fleet/pool.h"
#include "vendors/vendors.h"

namespace dray::fleet {

/// Reads a device's identity from the attributes that its driver publishes.
class CardReader {
 public:
  /// `ids`, unless null, overrides the vendor table, and must outlive this.
  CardReader(std::string_view driver, const IdAttributes* ids);

  /// Fills in the IDs, PCI address, model and role of a published device.
  void identify(Device& device) const;

 private:
  vendors::Driver driver_;
};

/// Sets each device's `card_index`, and gives it its card's model and PCI address.
void group_into_cards(Pool& pool);

/// The ID that tells a device's card from the others of its pool; empty if only its name does.
[[nodiscard]] std::string_view card_id_of(const api::DeviceIdentity& device);
/// Whether two entries, perhaps seen at different times, are of one card.
[[nodiscard]] bool is_same_card(const api::DeviceIdentity& a, const api::DeviceIdentity& b);
/// The device's serial number; empty if the driver publishes none and no patch adds one.
[[nodiscard]] std::string serial_of(const Device& device);
[[nodiscard]] bool is_accelerator(const api::PoolKey& pool);
/// The vendor of a pool's driver or resource; null if that is not known.
[[nodiscard]] const vendors::Vendor* vendor_of(const api::PoolKey& pool);

/// The pool under which a pool's cards are counted. One card behind a device plugin may have partitions in several
/// pools, so for those it is that of the vendor's usual resource.
[[nodiscard]] api::PoolKey card_pool_of(const api::PoolKey& pool);

/// Tells a card from all others, until the fleet next changes.
using CardKey = std::pair<api::PoolKey, std::uint32_t>;
[[nodiscard]] CardKey card_key_of(const Device& device);

[[nodiscard]] inline api::CardModel card_model_of(const Device& device) {
  return {card_pool_of(device.key.pool).driver, device.model};
}

}  // namespace dray::fleet
