#include <algorithm>

#include "api/encoding/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/missing_crds.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/output/card_history.h"
#include "cli/output/fitted_table.h"
#include "cli/output/json.h"
#include "explain/history/card_records.h"
#include "fleet/cards.h"

namespace dray::cli::history_command {
namespace {

using explain::CardRecord;
using Records = api::Named<CardRecord>;

struct Arguments {
  ListStyle style;
  std::vector<std::string> targets;
  std::vector<std::string> from;

  void declare(FlagSet& flags) {
    declare_format(flags, style.format, list_formats, "Leave out the table's first line");
    flags.arguments("TARGET",
                    "An ID or its prefix, a serial, NODE/PCI-ADDRESS, [DRIVER/]POOL/DEVICE, pod/[NAMESPACE/]NAME or "
                    "node/NAME; with none, the cards that fail most",
                    targets, complete_targets);
    declare_input_files(flags, from);
  }
};

Result<std::vector<CardRecord>> cards_of_node(const Snapshot& snapshot, const Records& records,
                                              const std::string& node) {
  std::vector<CardRecord> cards = explain::records_of_node(records, node);
  const auto is_on_it = [&](const auto& entry) { return entry.second.node == node; };
  if (cards.empty() && !snapshot.fleet.nodes().contains(node) && std::ranges::none_of(records, is_on_it)) {
    DRAY_TRY(snapshot.require(api::Kind::Node));
    return fail(Fault::NotFound, "there is no node \"{}\", and no card's history names it", node);
  }
  return cards;
}

/// The records come first, since they also know the cards that are gone.
Result<std::vector<CardRecord>> cards_named(const Snapshot& snapshot, const Records& records,
                                            const std::string& target) {
  if (const auto node = fleet::node_named(target)) return cards_of_node(snapshot, records, *node);
  Result<CardRecord> recorded = explain::find_record(records, trim(target));
  if (!failed_with(recorded, Fault::NotFound)) return std::vector{DRAY_TRY(std::move(recorded))};

  const fleet::Resolution resolved = DRAY_TRY(resolve(snapshot, {.targets = {target}}));
  std::vector<CardRecord> cards;
  for (const fleet::Device& device : resolved.devices) {
    CardRecord record = explain::record_of(snapshot.fleet, device);
    if (record.id.empty())
      return fail(Fault::Rejected, "{} has no hardware ID, so it has no history", device.key.short_text());
    const CardRecord* known = find_in(records, record.name);
    cards.push_back(known ? *known : record);
  }
  return cards;
}

Result<std::vector<CardRecord>> select_cards(const Snapshot& snapshot, const std::vector<std::string>& targets) {
  const Records records = explain::card_records_in(snapshot.fleet);
  if (targets.empty()) return explain::most_failing(records);
  std::vector<CardRecord> cards;
  for (const std::string& target : targets) {
    std::vector<CardRecord> named = DRAY_TRY(cards_named(snapshot, records, target));
    for (CardRecord& card : named) {
      if (!find_by(cards, card.name, &CardRecord::name)) cards.push_back(std::move(card));
    }
  }
  return cards;
}

std::string_view status_of(const Snapshot& snapshot, const CardRecord& card) {
  if (!card.is_present) return snapshot.require(api::Kind::Slice) ? "Gone" : "Unknown";
  if (card.needs_replacement()) return "NeedsReplacement";
  if (const auto* repair = card.latest(api::Incident::Repair); repair && !repair->ended) return "Repairing";
  if (card.fault) return "Faulty";
  const api::HealthReport* report = find_in(snapshot.fleet.health_reports(), card.node);
  return report && report->card(card.id) ? "Healthy" : "Unknown";
}

void print_ranking(const Snapshot& snapshot, const std::vector<CardRecord>& cards, ListStyle style) {
  constexpr std::size_t node = 1;
  constexpr std::size_t last_fault = 4;
  constexpr std::size_t age = 5;
  Row header{"CARD", "NODE", "FAULTS", "REPAIRS", "LAST-FAULT", "AGE", "STATUS"};
  if (style.is_wide()) header.insert(header.end(), {"SERIAL", "MODEL"});
  std::vector<Row> rows;
  for (const CardRecord& card : cards) {
    const api::HistoryEntry* fault = card.latest(api::Incident::Fault);
    Row& row = rows.emplace_back(
        Row{card.id, or_none(card.node), std::to_string(card.count(api::Incident::Fault)),
            std::to_string(card.count(api::Incident::Repair)), or_none(fault ? fault->source : ""),
            or_none(fault ? format_age(snapshot.time() - fault->began) : ""), status_of(snapshot, card)});
    if (style.is_wide()) row.insert(row.end(), {or_none(card.facts.serial), or_none(card.facts.model)});
  }
  FittedTable(std::move(header), {shorten(node, 16), leave_out(age), leave_out(last_fault)}, style)
      .print(std::move(rows));
}

void print_card(const Snapshot& snapshot, const CardRecord& card, ListStyle style) {
  std::vector<Row> rows{{"Card:", card.id},
                        {card.is_present ? "Node:" : "Last node:", or_none(card.node)},
                        {"Status:", status_of(snapshot, card)}};
  std::ranges::move(card_health_rows(card, snapshot.time()), std::back_inserter(rows));
  print_table(rows);
  if (card.entries.empty()) {
    print_line("History: <none>");
  } else {
    print_line("History:");
    print_table(history_rows(card.entries, snapshot.time(), style), 2);
  }
  if (!card.needs_replacement() && !style.is_wide()) return;
  print_line("For the vendor:");
  print_table(vendor_rows(card), 2);
}

void print_cards(const Snapshot& snapshot, const std::vector<CardRecord>& cards, const Arguments& arguments) {
  const Format format = arguments.style.format;
  if (is_json_or_yaml(format)) {
    json::object report;
    report["items"] = api::array_of(cards, card_record_json);
    print_report(snapshot, std::move(report), format);
  } else if (cards.empty()) {
    print_note(arguments.targets.empty() ? "No card has a fault or a repair on record." : "Nothing is on record.");
  } else if (format == Format::Name) {
    for (const CardRecord& card : cards) print_line(explain::card_target(card.id, card.node));
  } else if (arguments.targets.empty()) {
    print_ranking(snapshot, cards, arguments.style);
  } else {
    for (const CardRecord& card : cards) {
      if (&card != cards.data()) print_line("");
      print_card(snapshot, card, arguments.style);
    }
  }
}

/// An empty history must not pass for a healthy card.
void note_what_is_not_recorded(const Snapshot& snapshot) {
  std::vector<std::string> silent;
  for (const auto& [key, pool] : snapshot.fleet.pools()) {
    if (fleet::is_accelerator(key) && !pool.node.empty() && !snapshot.fleet.health_reports().contains(pool.node))
      silent.push_back(pool.node);
  }
  std::ranges::sort(silent);
  silent.erase(std::ranges::unique(silent).begin(), silent.end());
  if (silent.empty() || snapshot.fleet.is_forbidden(api::Kind::HealthReport)) return;
  print_note(fmt::format("note: faults cannot be recorded on {} where no agent reports on health: {}",
                         counted(silent.size(), "GPU node"), join_some(silent, ", ", 3)));
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  if (!arguments.targets.empty()) DRAY_TRY(fleet::check(fleet::Query{.targets = arguments.targets}));
  std::span<const api::Kind> kinds = inventory_kinds;
  // Only a pod as the target needs the pods and claims.
  const auto may_be_pod = [](const std::string& target) { return starts_with_ignoring_case(trim(target), "po"); };
  if (std::ranges::any_of(arguments.targets, may_be_pod)) kinds = fleet_kinds;
  const auto [snapshot, missing_crds] = DRAY_TRY(read_with_histories(global, arguments.from, kinds));
  warn_if_partial(snapshot.provenance);
  if (missing_crds.contains(api::Kind::CardHistory))
    return fail(Fault::Rejected, "no history is kept, since {}; apply dray's CRDs", no_crd_for(api::Kind::CardHistory));
  DRAY_TRY(snapshot.require(api::Kind::CardHistory));
  if (missing_crds.contains(api::Kind::HealthReport))
    warn("faults are not known, since " + no_crd_for(api::Kind::HealthReport));
  print_cards(snapshot, DRAY_TRY(select_cards(snapshot, arguments.targets)), arguments);
  note_what_is_not_recorded(snapshot);
  return {};
}

constexpr std::string_view examples = R"(
  dray history
  dray history GPU-20f3
  dray history node/n1 -o json)";

}  // namespace

const Command definition{.name = "history",
                         .summary = "Show a card's faults, cordons, drains and repairs, or the cards that fail most",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::history_command
