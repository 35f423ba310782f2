#include "api/codec/codec.h"
#include "base/pci_address.h"
#include "base/text.h"

namespace dray::api {
namespace {

HistoryEntry read_history_entry(const Field& field) {
  return {.incident = read_enum<Incident>(field["type"], incident_names),
          .source = field["source"].text(),
          .source_uid = field["sourceUID"].text(),
          .node = field["node"].text(),
          .requested_by = field["requestedBy"].text(),
          .reason = field["reason"].text(),
          .began = field["began"].time().value_or(Time{}),
          .ended = field["ended"].time(),
          .outcome = field["outcome"].text()};
}

json::object history_entry_json(const HistoryEntry& entry) {
  json::object out{{"type", name_of(entry.incident)}, {"source", entry.source}, {"began", format_time(entry.began)}};
  set_if_any(out, "sourceUID", json::string(entry.source_uid));
  set_if_any(out, "node", json::string(entry.node));
  set_if_any(out, "requestedBy", json::string(entry.requested_by));
  set_if_any(out, "reason", json::string(entry.reason));
  set_if_any(out, "ended", to_json(entry.ended));
  set_if_any(out, "outcome", json::string(entry.outcome));
  return out;
}

}  // namespace

std::string history_name_of(std::string_view card, std::string_view node) {
  const std::string id = to_lower(card);
  const std::string identity = PciAddress::parse(id) ? fmt::format("{} {}", node, id) : id;
  return managed_meta(identity, identity).name.str();
}

CardHistory read_card_history(const Field& root) {
  const Field status = root["status"];
  return {.meta = read_meta(root),
          .card = status["card"].text(),
          .facts = read_card_facts(status["facts"]),
          .entries = status["entries"].list(read_history_entry)};
}

json::object status_json(const CardHistory& history) {
  json::object out{{"card", history.card}};
  set_if_any(out, "facts", card_facts_json(history.facts));
  set_if_any(out, "entries", array_of(history.entries, history_entry_json));
  return out;
}

}  // namespace dray::api
