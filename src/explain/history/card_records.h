#pragma once

// What is on record about a card: its CardHistory, joined with what its agent says of it now.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "fleet/fleet.h"

namespace dray::explain {

/// It points into the fleet.
struct CardRecord {
  /// The name that the card's CardHistory has, or would have.
  std::string name;
  std::string id;
  /// Where the card is or, if it is gone, where it last had an entry.
  std::string node;
  /// Whether a driver, a device plugin or an agent lists the card.
  bool is_present = false;
  api::CardFacts facts;
  /// The oldest first.
  std::span<const api::HistoryEntry> entries;
  /// Both are from the node's HealthReport. The fault is null if there is none.
  const api::CardFault* fault = nullptr;
  std::span<const api::HealthWarning> warnings;

  [[nodiscard]] bool is_blank() const { return entries.empty() && !fault && warnings.empty(); }
  [[nodiscard]] std::size_t count(api::Incident incident) const;
  /// Null if the card has no such entry.
  [[nodiscard]] const api::HistoryEntry* latest(api::Incident incident) const;
  /// Whether the card's agent says so, or its latest repair.
  [[nodiscard]] bool needs_replacement() const;
};

/// The card as a target on a command line: its ID, after its node if the ID is a PCI address.
[[nodiscard]] std::string card_target(std::string_view id, std::string_view node);

/// The record of the device's card. Its ID is empty if the card has none, and then nothing is on record.
[[nodiscard]] CardRecord record_of(const fleet::Fleet& fleet, const fleet::Device& device);

/// Every card that has an ID and is in a pool, a HealthReport or a CardHistory, by the name of its history.
[[nodiscard]] api::Named<CardRecord> card_records_in(const fleet::Fleet& fleet);

/// The cards that have had a fault or a repair: those with the most faults first, then those with the most repairs.
[[nodiscard]] std::vector<CardRecord> most_failing(const api::Named<CardRecord>& records);

/// The cards that are on the node or have an entry from there, without those about which there is nothing to say.
[[nodiscard]] std::vector<CardRecord> records_of_node(const api::Named<CardRecord>& records, std::string_view node);

/// The card with this ID, serial or prefix of an ID. Fails with NotFound if there is none, and otherwise if there are
/// several.
[[nodiscard]] Result<CardRecord> find_record(const api::Named<CardRecord>& records, std::string_view target);

}  // namespace dray::explain
