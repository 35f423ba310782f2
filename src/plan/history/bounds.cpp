#include "plan/history/bounds.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace dray::plan {
namespace {

const HistoryQuota& quota_of(const api::HistoryEntry& entry) {
  if (is_from_taint(entry)) return taint_quota;
  return entry.incident == api::Incident::Fault ? fault_quota : repair_quota;
}

/// Ties are broken, so that what is dropped does not depend on the order in which the entries were added.
bool began_earlier(const api::HistoryEntry& a, const api::HistoryEntry& b) {
  const auto order = [](const api::HistoryEntry& entry) {
    return std::tie(entry.began, entry.incident, entry.source, entry.source_uid, entry.node);
  };
  return order(a) < order(b);
}

}  // namespace

api::HistoryEntry with_bounded_text(api::HistoryEntry entry) {
  entry.reason.resize(truncate(entry.reason, longest_history_reason).size());
  for (std::string* text : {&entry.source, &entry.source_uid, &entry.node, &entry.requested_by})
    text->resize(truncate(*text, longest_history_name).size());
  return entry;
}

std::optional<Time> expiry_of(const api::HistoryEntry& entry) {
  if (!entry.ended) return std::nullopt;
  return *entry.ended + quota_of(entry).kept_for;
}

std::vector<api::HistoryEntry> within_quotas(std::vector<api::HistoryEntry> entries, Time now) {
  std::erase_if(entries, [&](const api::HistoryEntry& entry) { return expiry_of(entry).value_or(Time::max()) <= now; });
  std::ranges::stable_sort(entries, began_earlier);
  std::map<const HistoryQuota*, std::size_t> counts;
  for (const api::HistoryEntry& entry : entries) ++counts[&quota_of(entry)];
  for (const bool drops_ended : {true, false}) {
    std::vector<api::HistoryEntry> kept;
    for (api::HistoryEntry& entry : entries) {
      std::size_t& count = counts[&quota_of(entry)];
      if (count > quota_of(entry).most_entries && entry.ended.has_value() == drops_ended) {
        --count;
      } else {
        kept.push_back(std::move(entry));
      }
    }
    entries = std::move(kept);
  }
  return entries;
}

}  // namespace dray::plan
