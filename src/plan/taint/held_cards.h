#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "fleet/select.h"

namespace dray::plan {

/// Keeps a DeviceTaint's status far below the size limit of an object.
inline constexpr std::size_t most_devices_listed = 2048;

/// The cards on which a DeviceTaint has passed the safety limit.
class HeldCards {
 public:
  HeldCards() = default;
  explicit HeldCards(const fleet::Selection& selection);
  /// The cards that the taint's stored status lists. If that list is full, also the cards of `selection` that the
  /// taint's rules, overlays or orders to agents cover.
  HeldCards(const fleet::Fleet& fleet, const api::DeviceTaint& taint, const fleet::Selection& selection);

  /// Moves the cards that are not held out of a selection, and returns them.
  [[nodiscard]] fleet::Selection split_off_unheld(fleet::Selection& selection) const;

 private:
  [[nodiscard]] bool contains(const api::DeviceIdentity& device) const;
  void add(const api::DeviceIdentity& device);

  std::map<api::PoolKey, std::vector<api::DeviceIdentity>> by_pool_;
};

/// The devices to list in a status. If they are too many, one device of each card comes first.
[[nodiscard]] std::vector<api::DeviceIdentity> devices_to_list(const fleet::Selection& selection);

}  // namespace dray::plan
