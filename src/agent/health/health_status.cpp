#include "agent/health/health_status.h"

#include <algorithm>

#include "gpu/warnings.h"

namespace dray::agent {
namespace {

template <class Count>
Count digits_of(Count count) {
  return count == 0 ? 0 : static_cast<Count>(std::to_string(count).size());
}

void blur_counts(api::HealthReportStatus& status) {
  for (api::CardHealth& card : status.cards) {
    api::CardFacts& facts = card.facts;
    facts.corrected_ecc_errors = digits_of(facts.corrected_ecc_errors.value_or(0));
    facts.uncorrected_ecc_errors = digits_of(facts.uncorrected_ecc_errors.value_or(0));
    for (auto& [code, count] : facts.driver_errors) count = digits_of(count);
  }
}

bool is_confirmation_due(const api::IdleReport& stored, Time now) {
  return !std::ranges::all_of(stored.devices, &api::QuietDevice::is_unmeasured) &&
         now - stored.confirmed_at >= api::IdleReport::confirmation_period;
}

}  // namespace

std::vector<api::CardHealth> card_health_of(const gpu::HealthRecords& records, Time now) {
  std::vector<api::CardHealth> cards;
  for (const auto& [uuid, record] : records) {
    if (record.past.whereabouts == gpu::Whereabouts::Removed) continue;
    cards.push_back({.id = uuid,
                     .facts = record.past.facts,
                     .warnings = gpu::warnings_of(record, now),
                     .resets_with_peers = record.past.resets_with_peers});
    if (const auto& fault = record.fault) {
      cards.back().fault = {.code = fault->code(),
                            .message = fault->text(),
                            .action = fault->needed_action(),
                            .since = whole_seconds(fault->since),
                            .needs_replacement = fault->needs_replacement()};
    }
  }
  return cards;
}

bool is_worth_writing(api::HealthReportStatus stored, api::HealthReportStatus wanted) {
  if (stored.idle && wanted.idle && !is_confirmation_due(*stored.idle, wanted.idle->confirmed_at))
    wanted.idle->confirmed_at = stored.idle->confirmed_at;
  blur_counts(stored);
  blur_counts(wanted);
  return stored != wanted;
}

}  // namespace dray::agent
