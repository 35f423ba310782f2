#include "gpu/card_past.h"

#include "base/lookup.h"
#include "base/pci_address.h"
#include "base/text.h"

namespace dray::gpu {
namespace {

void remember_facts(api::CardFacts& facts, const Card& card) {
  const auto text = [&](std::string& fact, TextField field) {
    if (const std::string* value = find_in(card.texts, field)) fact = printable(*value);
  };
  text(facts.model, TextField::Model);
  text(facts.serial, TextField::Serial);
  text(facts.firmware, TextField::Vbios);
  text(facts.driver_version, TextField::DriverVersion);
  const auto count = [](std::optional<std::int64_t>& fact, std::optional<double> value) {
    if (value) fact = static_cast<std::int64_t>(std::clamp(*value, 0.0, 9e18));
  };
  count(facts.corrected_ecc_errors, card.reading(Field::CorrectedEccEver));
  count(facts.uncorrected_ecc_errors, card.reading(Field::UncorrectedEccEver));
  count(facts.rows_remapped_for_corrected, card.reading(Field::RemappedForCorrected));
  count(facts.rows_remapped_for_uncorrected, card.reading(Field::RemappedForUncorrected));
  if (const auto retired = card.reading(Field::RetiredForUncorrected))
    count(facts.retired_pages, *retired + card.reading(Field::RetiredForCorrected).value_or(0));
  if (const auto failure = card.reading(Field::RemapFailure)) facts.has_remap_failure = *failure > 0;
}

}  // namespace

void remember(CardPast& past, const Card& card) {
  past.vendor = card.vendor;
  past.whereabouts = Whereabouts::Here;
  remember_facts(past.facts, card);
  past.amd_identity = completed(card.amd.identity, past.amd_identity);
  if (!past.amd_identity.serial().empty()) past.facts.serial = past.amd_identity.serial();
  if (const auto address = PciAddress::parse(card.bus_id); address && address->text() != past.facts.pci_address) {
    // Another slot has other links.
    past.facts.pci_address = address->text();
    past.nvlinks = 0;
    past.pcie_width = 0;
  }
  if (card.is_lost) return;
  past.nvlinks |= card.links.nvlinks_up.value_or(0);
  past.pcie_width = std::max(past.pcie_width, card.links.pcie_width.value_or(0));
  past.resets_with_peers = card.shares_resets_over_nvlink && past.nvlinks != 0;
}

std::uint32_t nvlinks_down(const CardPast& past, const Card& card) {
  return past.nvlinks & ~card.links.nvlinks_up.value_or(past.nvlinks);
}

std::string nvlinks_down_text(std::uint32_t links) {
  std::vector<std::string> numbers;
  for (unsigned link = 0; link < 32; ++link) {
    if (((links >> link) & 1U) != 0) numbers.push_back(std::to_string(link));
  }
  return "NVLinks that were up are down: " + join(numbers, ", ");
}

}  // namespace dray::gpu
