#include "plan/history/history.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/history/bounds.h"
#include "plan/history/facts.h"

namespace dray::plan {
namespace {

using api::HistoryEntry;
using CardObservations = std::span<const CardObservation* const>;

bool has_same_source(const HistoryEntry& a, const HistoryEntry& b) {
  return a.source == b.source && a.source_uid == b.source_uid;
}

/// A fault or a repair has one entry for good. A taint gets another each time that it comes back to the card.
bool is_entry_for(const HistoryEntry& stored, const HistoryEntry& seen) {
  if (stored.incident != seen.incident || !has_same_source(stored, seen) || stored.node != seen.node) return false;
  return is_from_taint(seen) ? !stored.ended : stored.began == seen.began;
}

bool is_still_seen(const HistoryEntry& entry, CardObservations observations) {
  return std::ranges::any_of(observations, [&](const CardObservation* observation) {
    return observation->entry && is_entry_for(entry, *observation->entry);
  });
}

/// When something ended that is no longer seen. Only a taint that has expired still tells.
Time end_time_of(const fleet::Fleet& fleet, const HistoryEntry& entry, Time now) {
  const api::DeviceTaint* taint = is_from_taint(entry) ? find_in(fleet.taints(), source_of(entry).ref.name) : nullptr;
  const Time expiry = taint && taint->meta.uid == entry.source_uid ? taint->spec.expires_at.value_or(now) : now;
  return std::max(entry.began, whole_seconds(std::min(expiry, now)));
}

void end_unseen_entries(const fleet::Fleet& fleet, CardObservations observations, Time now,
                        std::vector<HistoryEntry>& entries) {
  for (HistoryEntry& entry : entries) {
    if (entry.ended || is_still_seen(entry, observations)) continue;
    const api::ObjectId source = source_of(entry);
    if (fleet.is_forbidden(source.kind) || fleet.unreadable().contains(source)) continue;
    entry.ended = end_time_of(fleet, entry, now);
    if (entry.incident == api::Incident::Repair) entry.outcome = api::name_of(api::RepairOutcome::Aborted);
  }
}

void begin_taint_entry(HistoryEntry entry, std::vector<HistoryEntry>& entries) {
  const auto lasts = [](const HistoryEntry& each) { return is_from_taint(each) && !each.ended; };
  if (std::cmp_greater_equal(std::ranges::count_if(entries, lasts), taint_quota.most_entries)) return;
  // A taint that has changed between cordon and drain has been in force for longer than it has been what it is now.
  for (const HistoryEntry& earlier : entries) {
    if (has_same_source(earlier, entry)) entry.began = std::max(entry.began, earlier.ended.value_or(entry.began));
  }
  entries.push_back(std::move(entry));
}

void record_entry(const HistoryEntry& seen, bool may_begin, std::vector<HistoryEntry>& entries) {
  const auto stored = std::ranges::find_if(entries, [&](const HistoryEntry& each) { return is_entry_for(each, seen); });
  if (stored != entries.end()) {
    // This also reopens a fault whose report was away for a while.
    stored->ended = seen.ended;
    stored->outcome = seen.outcome;
    if (seen.incident != api::Incident::Fault) stored->reason = seen.reason;
  } else if (!is_from_taint(seen)) {
    entries.push_back(seen);
  } else if (may_begin) {
    begin_taint_entry(seen, entries);
  }
}

/// The agent of a node that a card has left may go on reporting it as lost, so a report without a fault comes first.
api::CardFacts latest_facts(const api::CardFacts& known, CardObservations observations) {
  const api::CardFacts* reported = nullptr;
  for (const CardObservation* observation : observations) {
    if (observation->facts && (!reported || !observation->entry)) reported = &*observation->facts;
  }
  return reported ? updated_facts(known, *reported) : known;
}

bool have_same_faults_and_repairs(const api::CardHistory& a, const api::CardHistory& b) {
  const auto faults_and_repairs = std::views::filter(std::not_fn(is_from_taint));
  return std::ranges::equal(a.entries | faults_and_repairs, b.entries | faults_and_repairs);
}

}  // namespace

HistoryPlan plan_history(const fleet::Fleet& fleet, const HistorySources& sources, const std::string& name, Time now) {
  if (fleet.unreadable().contains({api::Kind::CardHistory, {.name = name}})) return {};
  const std::vector<const CardObservation*> observations = sources.observations_of(name);
  const api::CardHistory* stored = find_in(fleet.histories(), name);
  const api::CardHistory before =
      stored ? *stored
             : api::CardHistory{.meta = {.name = name, .labels = {{std::string(api::keys::managed_by), "dray"}}}};

  api::CardHistory history = before;
  end_unseen_entries(fleet, observations, now, history.entries);
  for (const CardObservation* observation : observations) {
    if (history.card.empty()) history.card = truncate(observation->card, longest_history_name);
    if (observation->entry) record_entry(*observation->entry, observation->may_begin, history.entries);
  }
  history.entries = within_quotas(std::move(history.entries), now);
  if (history.entries.empty()) {
    if (!stored) return {};
    return {.write = api::Remove{api::Kind::CardHistory, stored->meta}};
  }
  history.facts = latest_facts(history.facts, observations);

  HistoryPlan plan{.is_urgent = !have_same_faults_and_repairs(before, history)};
  for (const HistoryEntry& entry : history.entries) keep_earliest(plan.revisit, expiry_of(entry));
  if (history.entries != before.entries || history.facts != before.facts || history.card != before.card)
    plan.write = api::Put{std::move(history)};
  return plan;
}

}  // namespace dray::plan
