#pragma once

// How much a CardHistory keeps, and for how long.

#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include "api/card_history.h"

namespace dray::plan {

/// Faults, repairs and taints each have a quota of their own, so that routine cordons never displace a fault.
struct HistoryQuota {
  std::size_t most_entries;
  /// Counted from the entry's end.
  std::chrono::days kept_for;
};

inline constexpr HistoryQuota fault_quota{32, std::chrono::days(365)};
inline constexpr HistoryQuota repair_quota{32, std::chrono::days(365)};
/// For cordons and drains together.
inline constexpr HistoryQuota taint_quota{16, std::chrono::days(90)};

inline constexpr std::size_t longest_history_reason = 512;
/// For any other text. The name of an object fits, with its kind.
inline constexpr std::size_t longest_history_name = 280;
inline constexpr std::size_t most_driver_error_codes = 64;

[[nodiscard]] inline bool is_from_taint(const api::HistoryEntry& entry) {
  return entry.incident == api::Incident::Cordon || entry.incident == api::Incident::Drain;
}

[[nodiscard]] api::HistoryEntry with_bounded_text(api::HistoryEntry entry);

/// When the entry is dropped for its age; nothing while it lasts.
[[nodiscard]] std::optional<Time> expiry_of(const api::HistoryEntry& entry);

/// The entries that are within their quotas, the oldest first. One that has ended goes before one that lasts.
[[nodiscard]] std::vector<api::HistoryEntry> within_quotas(std::vector<api::HistoryEntry> entries, Time now);

}  // namespace dray::plan
