#pragma once

#include <string>

#include "api/repair.h"
#include "base/pci_address.h"

namespace dray::plan {

/// What names a repair's card in the whole cluster, and so in a command: its ID, or NODE/ID for a PCI address.
[[nodiscard]] inline std::string card_target_of(const api::RepairSpec& spec) {
  return PciAddress::parse(spec.card) ? spec.node + "/" + spec.card : spec.card;
}

}  // namespace dray::plan
