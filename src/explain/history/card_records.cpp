#include "explain/history/card_records.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/lookup.h"
#include "base/pci_address.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/hardware_id.h"
#include "plan/history/card_identity.h"
#include "plan/history/facts.h"

namespace dray::explain {
namespace {

CardRecord record_from(const fleet::Fleet& fleet, std::string name, std::string_view id, const std::string& node) {
  CardRecord record{.name = std::move(name), .id = std::string(id), .node = node};
  if (const api::CardHistory* history = find_in(fleet.histories(), record.name)) {
    record.facts = history->facts;
    record.entries = history->entries;
  }
  return record;
}

CardRecord record_of_present_card(const fleet::Fleet& fleet, std::string_view id, const std::string& node) {
  CardRecord record = record_from(fleet, plan::history_name_for(fleet, id, node), id, node);
  record.is_present = true;
  const api::HealthReport* report = find_in(fleet.health_reports(), node);
  if (const api::CardHealth* health = report ? report->card(id) : nullptr) {
    record.facts = plan::updated_facts(std::move(record.facts), health->facts);
    record.fault = health->fault ? &*health->fault : nullptr;
    record.warnings = health->warnings;
  }
  return record;
}

void add_record(api::Named<CardRecord>& records, CardRecord record) {
  if (record.id.empty() || records.contains(record.name)) return;
  CardRecord& added = records[record.name];
  added = std::move(record);
}

template <class Predicate>
std::vector<CardRecord> records_where(const api::Named<CardRecord>& records, Predicate is_wanted) {
  std::vector<CardRecord> found;
  std::ranges::copy_if(records | std::views::values, std::back_inserter(found), is_wanted);
  return found;
}

}  // namespace

std::size_t CardRecord::count(api::Incident incident) const {
  return static_cast<std::size_t>(std::ranges::count(entries, incident, &api::HistoryEntry::incident));
}

const api::HistoryEntry* CardRecord::latest(api::Incident incident) const {
  const auto newest_first = entries | std::views::reverse;
  return find_by(newest_first, incident, &api::HistoryEntry::incident);
}

bool CardRecord::needs_replacement() const {
  const api::HistoryEntry* repair = latest(api::Incident::Repair);
  return (fault && fault->needs_replacement) ||
         (repair && repair->outcome == api::name_of(api::RepairOutcome::NeedsReplacement));
}

std::string card_target(std::string_view id, std::string_view node) {
  return PciAddress::parse(id) ? fmt::format("{}/{}", node, id) : std::string(id);
}

CardRecord record_of(const fleet::Fleet& fleet, const fleet::Device& device) {
  const std::string_view id = fleet::card_id_of(device);
  if (id.empty()) return {};
  CardRecord record = record_of_present_card(fleet, id, device.node);
  if (record.facts.serial.empty()) record.facts.serial = fleet::serial_of(device);
  if (record.facts.model.empty()) record.facts.model = device.model;
  return record;
}

api::Named<CardRecord> card_records_in(const fleet::Fleet& fleet) {
  api::Named<CardRecord> records;
  // Pools come first, since the agent of a node that a card has left may go on reporting it as lost.
  for (const fleet::Pool& pool : fleet.pools() | std::views::values) {
    for (const fleet::Device& device : pool.devices) {
      if (device.published) add_record(records, record_of(fleet, device));
    }
  }
  for (const auto& [node, report] : fleet.health_reports()) {
    for (const api::CardHealth& card : report.status.cards)
      add_record(records, record_of_present_card(fleet, card.id, node));
  }
  for (const auto& [name, history] : fleet.histories())
    add_record(records,
               record_from(fleet, name, history.card, history.entries.empty() ? "" : history.entries.back().node));
  return records;
}

std::vector<CardRecord> most_failing(const api::Named<CardRecord>& records) {
  std::vector<CardRecord> failing = records_where(records, [](const CardRecord& record) {
    return record.fault || record.latest(api::Incident::Fault) || record.latest(api::Incident::Repair);
  });
  std::ranges::stable_sort(failing, std::greater{}, [](const CardRecord& record) {
    const api::HistoryEntry* fault = record.latest(api::Incident::Fault);
    return std::tuple(record.count(api::Incident::Fault), record.count(api::Incident::Repair),
                      fault ? fault->began : Time{});
  });
  return failing;
}

std::vector<CardRecord> records_of_node(const api::Named<CardRecord>& records, std::string_view node) {
  return records_where(records, [&](const CardRecord& record) {
    return !record.is_blank() && (record.node == node || find_by(record.entries, node, &api::HistoryEntry::node));
  });
}

Result<CardRecord> find_record(const api::Named<CardRecord>& records, std::string_view target) {
  std::vector<CardRecord> found = records_where(records, [&](const CardRecord& record) {
    return equals_ignoring_case(record.id, target) || equals_ignoring_case(record.facts.serial, target) ||
           equals_ignoring_case(card_target(record.id, record.node), target);
  });
  // A slot may have a history of its own, from before an agent told which card is in it.
  if (find_by(found, true, &CardRecord::is_present)) std::erase_if(found, std::not_fn(&CardRecord::is_present));
  if (found.empty()) {
    found = records_where(records, [&](const CardRecord& record) {
      return starts_with_ignoring_case(record.id, target) ||
             starts_with_ignoring_case(fleet::without_id_prefix(record.id), target);
    });
  }
  if (found.empty()) return fail(Fault::NotFound, "no card has the ID or serial \"{}\"", target);
  if (found.size() == 1) return std::move(found.front());
  std::vector<std::string> candidates;
  candidates.reserve(found.size());
  for (const CardRecord& record : found) candidates.push_back(card_target(record.id, record.node));
  return fail(Fault::BadInput, "\"{}\" is ambiguous; give one of: {}", target,
              join_some(std::move(candidates), ", ", 5));
}

}  // namespace dray::explain
