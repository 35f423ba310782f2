#pragma once

// Which history is a card's.

#include <string>
#include <string_view>

#include "fleet/fleet.h"

namespace dray::plan {

/// The ID by which a card's history goes. That is the card's own, unless it is a PCI address, which names only a slot.
/// Then it is the serial that the node's agent reports for the slot, if there is one that can tell cards apart.
[[nodiscard]] std::string lasting_id_of(const fleet::Fleet& fleet, std::string_view card, const std::string& node);

/// The name of the CardHistory of the card that has this ID on the node now.
[[nodiscard]] inline std::string history_name_for(const fleet::Fleet& fleet, std::string_view card,
                                                  const std::string& node) {
  return api::history_name_of(lasting_id_of(fleet, card, node), node);
}

}  // namespace dray::plan
