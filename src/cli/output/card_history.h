#pragma once

// A card's health and history, as `history` and `describe` print them.

#include <span>
#include <vector>

#include <boost/json/fwd.hpp>

#include "cli/output/console.h"
#include "cli/output/format.h"
#include "explain/history/card_records.h"

namespace dray::cli {

/// Labelled rows for the card's present fault, the action that it needs, and its warnings.
[[nodiscard]] std::vector<Row> card_health_rows(const explain::CardRecord& record, Time now);

/// A header, and a row for each entry.
[[nodiscard]] std::vector<Row> history_rows(std::span<const api::HistoryEntry> entries, Time now, ListStyle style);

/// Labelled rows for what a vendor asks for before it replaces the card.
[[nodiscard]] std::vector<Row> vendor_rows(const explain::CardRecord& record);

/// Its fields are a public interface.
[[nodiscard]] boost::json::object card_record_json(const explain::CardRecord& record);

}  // namespace dray::cli
