#pragma once

// CardHistory: what has happened to one card, on whichever node. deploy/crds/cardhistories.yaml describes each field.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/health_report.h"

namespace dray::api {

enum class Incident : std::uint8_t { Fault, Cordon, Drain, Repair };
inline constexpr std::array<std::string_view, 4> incident_names{"Fault", "Cordon", "Drain", "Repair"};
[[nodiscard]] inline std::string_view name_of(Incident incident) {
  return incident_names.at(std::to_underlying(incident));
}

struct HistoryEntry {
  Incident incident = Incident::Fault;
  /// The object that the entry was made from, such as "DeviceRepair/x", or a fault's code.
  std::string source;
  std::string source_uid;
  std::string node;
  std::string requested_by;
  std::string reason;
  Time began;
  /// Nothing while it lasts.
  std::optional<Time> ended;
  /// For a repair that has ended, the name of its RepairOutcome.
  std::string outcome;
  bool operator==(const HistoryEntry&) const = default;
};

struct CardHistory {
  static constexpr Kind kind = Kind::CardHistory;
  Meta meta;
  std::string card;
  /// As an agent last reported them.
  CardFacts facts;
  /// The oldest first.
  std::vector<HistoryEntry> entries;
};

/// The name of a card's CardHistory. The node is part of it only if the ID is a PCI address, which is another card's on
/// any other node.
[[nodiscard]] std::string history_name_of(std::string_view card, std::string_view node);

}  // namespace dray::api
