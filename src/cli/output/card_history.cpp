#include "cli/output/card_history.h"

#include <algorithm>

#include "api/codec/codec.h"
#include "base/text.h"

namespace dray::cli {
namespace {

std::string lasted_text(const api::HistoryEntry& entry, Time now) {
  const std::string length = format_age(std::max(entry.ended.value_or(now) - entry.began, Duration{}));
  return entry.ended ? length : length + "+";
}

std::string fact_text(const std::string& fact) { return fact.empty() ? "<unknown>" : fact; }
std::string fact_text(std::optional<std::int64_t> count) { return count ? std::to_string(*count) : "<unknown>"; }

std::string driver_errors_text(const api::CardFacts& facts) {
  std::vector<std::string> errors;
  for (const auto& [code, count] : facts.driver_errors)
    errors.push_back(fmt::format("{} ({})", code, counted(count, "time")));
  std::ranges::sort(errors, natural_less);
  return or_none(join(errors, ", "));
}

}  // namespace

std::vector<Row> card_health_rows(const explain::CardRecord& record, Time now) {
  std::vector<Row> rows;
  if (const api::CardFault* fault = record.fault) {
    rows.push_back(
        {"Fault:", fmt::format("{} since {}: {}", fault->code, format_time_from(fault->since, now), fault->message)});
  }
  if (record.needs_replacement()) {
    rows.push_back({"Action:", "Replace"});
  } else if (record.fault) {
    rows.push_back({"Action:", api::name_of(record.fault->action)});
  }
  for (const api::HealthWarning& warning : record.warnings)
    rows.push_back({"Warning:", fmt::format("{}: {}", warning.code, warning.message)});
  return rows;
}

std::vector<Row> history_rows(std::span<const api::HistoryEntry> entries, Time now, ListStyle style) {
  std::vector<Row> rows;
  if (style.has_header()) {
    Row& header = rows.emplace_back(Row{"BEGAN", "LASTED", "WHAT", "NODE", "BY", "WHY"});
    if (style.is_wide()) header.insert(header.end() - 1, "SOURCE");
  }
  for (const api::HistoryEntry& entry : entries) {
    const std::string& detail = entry.incident == api::Incident::Fault ? entry.source : entry.outcome;
    const std::string what = fmt::format("{}{}{}", api::name_of(entry.incident), detail.empty() ? "" : ":", detail);
    Row& row = rows.emplace_back(Row{format_time(entry.began), lasted_text(entry, now), what, or_none(entry.node),
                                     or_none(entry.requested_by), or_none(entry.reason)});
    if (style.is_wide()) row.insert(row.end() - 1, or_none(entry.source));
  }
  return rows;
}

std::vector<Row> vendor_rows(const explain::CardRecord& record) {
  const api::CardFacts& facts = record.facts;
  return {{"Model:", fact_text(facts.model)},
          {"Serial:", fact_text(facts.serial)},
          {"Firmware:", fact_text(facts.firmware)},
          {"Driver:", fact_text(facts.driver_version)},
          {"PCI address:", fact_text(facts.pci_address)},
          {"XIDs:", driver_errors_text(facts)},
          {"ECC errors:", fmt::format("{} corrected, {} uncorrected", fact_text(facts.corrected_ecc_errors),
                                      fact_text(facts.uncorrected_ecc_errors))},
          {"Remapped rows:",
           fmt::format("{} for corrected errors, {} for uncorrected errors{}",
                       fact_text(facts.rows_remapped_for_corrected), fact_text(facts.rows_remapped_for_uncorrected),
                       facts.has_remap_failure ? "; a remapping has failed" : "")},
          {"Retired pages:", fact_text(facts.retired_pages)}};
}

json::object card_record_json(const explain::CardRecord& record) {
  json::object out =
      api::status_json(api::CardHistory{.card = record.id, .entries = {record.entries.begin(), record.entries.end()}});
  if (record.entries.empty()) out["entries"].emplace_array();
  out["facts"] = api::card_facts_json(record.facts);
  out["node"] = record.node;
  out["present"] = record.is_present;
  out["faults"] = record.count(api::Incident::Fault);
  out["repairs"] = record.count(api::Incident::Repair);
  out["needsReplacement"] = record.needs_replacement();
  if (const api::CardFault* fault = record.fault) {
    out["fault"] = json::object{{"code", fault->code},
                                {"message", fault->message},
                                {"action", api::name_of(fault->action)},
                                {"since", format_time(fault->since)}};
  }
  out["warnings"] = api::array_of(record.warnings, [](const api::HealthWarning& warning) {
    return json::object{{"code", warning.code}, {"message", warning.message}};
  });
  return out;
}

}  // namespace dray::cli
