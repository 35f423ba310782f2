#include "plan/history/sources.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/pci_address.h"
#include "fleet/cards.h"
#include "plan/history/bounds.h"
#include "plan/history/card_identity.h"

namespace dray::plan {
namespace {

using Observations = api::Named<CardObservation>;

Observations observations_in(const fleet::Fleet& fleet, const api::HealthReport& report) {
  const std::string& node = report.meta.name;
  Observations all;
  for (const api::CardHealth& card : report.status.cards) {
    CardObservation seen{.card = lasting_id_of(fleet, card.id, node), .facts = card.facts};
    if (card.fault) {
      seen.entry = with_bounded_text({.incident = api::Incident::Fault,
                                      .source = card.fault->code,
                                      .node = node,
                                      .requested_by = "dray-agent",
                                      .reason = card.fault->message,
                                      .began = whole_seconds(card.fault->since)});
    }
    all.emplace(history_name_for(fleet, card.id, node), std::move(seen));
  }
  return all;
}

/// The agent's taint is the card's fault and a repair's taint is part of the repair, which both have entries already.
bool is_cordon_or_drain(const api::Taint& taint) {
  return taint.effect != api::Effect::None && taint.key != api::keys::unhealthy && taint.key != api::keys::repair;
}

Observations observations_in(const fleet::Fleet& fleet, const api::DeviceTaint& taint) {
  const api::DeviceTaintStatus& status = taint.status;
  if (!is_cordon_or_drain(taint.spec.taint) || !status.admitted) return {};
  const bool drains = taint.spec.taint.effect == api::Effect::NoExecute;
  const std::string_view changed_by = taint.meta.annotation(api::keys::changed_by);
  api::HistoryEntry entry{
      .incident = drains ? api::Incident::Drain : api::Incident::Cordon,
      .source = api::ObjectId{api::Kind::DeviceTaint, taint.meta.ref()}.text(),
      .source_uid = taint.meta.uid,
      .requested_by = std::string(changed_by.empty() ? taint.meta.annotation(api::keys::requested_by) : changed_by),
      .reason = taint.spec.reason,
      .began = whole_seconds(std::max(status.in_force_since, status.evicting_since).value_or(Time{}))};
  const bool is_in_force = status.in_force_since && status.describes_current_spec(taint.meta);
  Observations all;
  for (const api::DeviceIdentity& device : status.devices) {
    const std::string card = lasting_id_of(fleet, fleet::card_id_of(device), device.node);
    if (card.empty()) continue;
    entry.node = device.node;
    all.emplace(api::history_name_of(card, device.node),
                CardObservation{.card = card, .entry = with_bounded_text(entry), .may_begin = is_in_force});
  }
  return all;
}

/// A repair stays in the history that has it, even if another card has been put into its card's slot since.
std::string repaired_card_of(const fleet::Fleet& fleet, const api::Repair& repair) {
  if (!PciAddress::parse(repair.spec.card)) return repair.spec.card;
  for (const api::CardHistory& history : fleet.histories() | std::views::values) {
    if (find_by(history.entries, repair.meta.uid, &api::HistoryEntry::source_uid)) return history.card;
  }
  return lasting_id_of(fleet, repair.spec.card, repair.spec.node);
}

Observations observations_in(const fleet::Fleet& fleet, const api::Repair& repair) {
  const std::string_view user = repair.meta.annotation(api::keys::requested_by);
  api::HistoryEntry entry{.incident = api::Incident::Repair,
                          .source = api::ObjectId{api::Kind::Repair, repair.meta.ref()}.text(),
                          .source_uid = repair.meta.uid,
                          .node = repair.spec.node,
                          .requested_by = std::string(user.empty() && repair.spec.is_automatic ? "auto-repair" : user),
                          .reason = repair.spec.reason,
                          .began = whole_seconds(repair.meta.created.value_or(Time{}))};
  if (repair.status.outcome) {
    entry.ended = whole_seconds(repair.status.ended.value_or(entry.began));
    entry.outcome = api::name_of(*repair.status.outcome);
    if (!repair.status.message.empty()) entry.reason += (entry.reason.empty() ? "" : "; ") + repair.status.message;
  }
  const std::string card = repaired_card_of(fleet, repair);
  return {{api::history_name_of(card, repair.spec.node), {.card = card, .entry = with_bounded_text(std::move(entry))}}};
}

/// The taints that have changed, and those on a slot of which a changed report may now name another card.
std::set<std::string> taints_to_observe(const fleet::Fleet& fleet, const fleet::Changes& changes) {
  std::set<std::string> names = changes.taints;
  if (changes.health_reports.empty()) return names;
  const auto is_reported_slot = [&](const api::DeviceIdentity& device) {
    return changes.health_reports.contains(device.node) && PciAddress::parse(device.card());
  };
  for (const auto& [name, taint] : fleet.taints()) {
    if (std::ranges::any_of(taint.status.devices, is_reported_slot)) names.insert(name);
  }
  return names;
}

}  // namespace

std::set<std::string> HistorySources::refresh(const fleet::Fleet& fleet, const fleet::Changes& changes) {
  std::set<std::string> changed;
  const auto observe = [&](api::Kind kind, const auto& objects, const std::set<std::string>& names) {
    for (const std::string& name : names) {
      const auto* object = find_in(objects, name);
      replace({kind, {.name = name}}, object ? observations_in(fleet, *object) : Observations{}, changed);
    }
  };
  observe(api::Kind::HealthReport, fleet.health_reports(), changes.health_reports);
  observe(api::Kind::DeviceTaint, fleet.taints(), taints_to_observe(fleet, changes));
  observe(api::Kind::Repair, fleet.repairs(), changes.repairs);
  return changed;
}

void HistorySources::replace(const api::ObjectId& source, Observations observations, std::set<std::string>& changed) {
  Observations& stored = by_source_[source];
  for (const std::string& history : stored | std::views::keys) {
    if (observations.contains(history)) continue;
    update_set_index(sources_by_history_, history, source, false);
    changed.insert(history);
  }
  for (const auto& [history, observation] : observations) {
    if (const CardObservation* before = find_in(stored, history); before && *before == observation) continue;
    update_set_index(sources_by_history_, history, source, true);
    changed.insert(history);
  }
  stored = std::move(observations);
  if (stored.empty()) by_source_.erase(source);
}

std::vector<const CardObservation*> HistorySources::observations_of(const std::string& history) const {
  std::vector<const CardObservation*> all;
  if (const auto* sources = find_in(sources_by_history_, history)) {
    for (const api::ObjectId& source : *sources) all.push_back(&by_source_.at(source).at(history));
  }
  return all;
}

std::set<std::string> HistorySources::history_names() const {
  const auto names = sources_by_history_ | std::views::keys;
  return {names.begin(), names.end()};
}

api::ObjectId source_of(const api::HistoryEntry& entry) {
  if (entry.incident == api::Incident::Fault) return {api::Kind::HealthReport, {.name = entry.node}};
  return {entry.incident == api::Incident::Repair ? api::Kind::Repair : api::Kind::DeviceTaint,
          {.name = entry.source.substr(entry.source.find('/') + 1)}};
}

}  // namespace dray::plan
