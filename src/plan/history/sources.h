#pragma once

// What the cluster's HealthReports, DeviceTaints and DeviceRepairs say of each card now, in the terms of its history.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::plan {

/// What one object says of one card.
struct CardObservation {
  std::string card;
  /// Nothing for a healthy card in a HealthReport.
  std::optional<api::HistoryEntry> entry;
  /// False for a DeviceTaint that is not known to be in force just now. It keeps its entry open, and starts none.
  bool may_begin = true;
  /// Only a HealthReport has them.
  std::optional<api::CardFacts> facts;
  bool operator==(const CardObservation&) const = default;
};

/// An index of the observations by the name of their card's history.
class HistorySources {
 public:
  /// Returns the names of the histories whose observations have changed.
  [[nodiscard]] std::set<std::string> refresh(const fleet::Fleet& fleet, const fleet::Changes& changes);

  /// Valid until the next `refresh`.
  [[nodiscard]] std::vector<const CardObservation*> observations_of(const std::string& history) const;
  [[nodiscard]] std::set<std::string> history_names() const;

 private:
  void replace(const api::ObjectId& source, api::Named<CardObservation> observations, std::set<std::string>& changed);

  std::map<api::ObjectId, api::Named<CardObservation>> by_source_;
  api::Named<std::set<api::ObjectId>> sources_by_history_;
};

/// The object that an entry was made from.
[[nodiscard]] api::ObjectId source_of(const api::HistoryEntry& entry);

}  // namespace dray::plan
