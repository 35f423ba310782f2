#include "plan/history/card_identity.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/pci_address.h"

namespace dray::plan {

std::string lasting_id_of(const fleet::Fleet& fleet, std::string_view card, const std::string& node) {
  const api::HealthReport* report = PciAddress::parse(card) ? find_in(fleet.health_reports(), node) : nullptr;
  const api::CardHealth* health = report ? report->card(card) : nullptr;
  if (!health) return std::string(card);
  const std::string& serial = health->facts.serial;
  // A board that was given no serial has zeros or the like, and the virtual functions of a card share theirs.
  const bool is_blank = std::ranges::all_of(serial, [&](char each) { return each == serial.front(); });
  const auto bearers =
      std::ranges::count(report->status.cards, serial, [](const api::CardHealth& each) { return each.facts.serial; });
  return is_blank || bearers > 1 ? std::string(card) : serial;
}

}  // namespace dray::plan
