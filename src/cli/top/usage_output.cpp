#include "cli/top/usage_output.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/fitted_table.h"
#include "cli/top/usage_json.h"
#include "fleet/hardware_id.h"

namespace dray::cli {
namespace {

using explain::Figure;
using explain::Health;
using explain::UsageGrouping;
using explain::UsageRow;

constexpr std::string_view unknown = "?";
constexpr double bytes_in_gib = 1 << 30;

std::string partial_mark(const Figure& figure) { return figure.is_partial ? "*" : ""; }

Cell figure_cell(const Figure& figure, std::string_view unit) {
  return figure.value ? fmt::format("{:.0f}{}{}", *figure.value, unit, partial_mark(figure)) : std::string(unknown);
}

/// Any use at all shows as at least one mark.
std::string bar_of(double ratio) {
  constexpr long width = 5;
  const long full = ratio > 0 ? std::max(static_cast<long>(std::min(ratio, 1.0) * width), 1L) : 0;
  std::string bar;
  for (long at = 0; at < width; ++at) bar += at < full ? "█" : "░";
  return bar;
}

Cell utilization_cell(const UsageRow& row) {
  const Figure& figure = row.utilization;
  if (!figure.value) return unknown;
  const double percent = std::round(*figure.value * 100);
  if (!terminal_width()) return figure_cell({percent, figure.is_partial}, "%");
  const bool is_wasted = percent == 0 && row.held > 0;
  return {fmt::format("{}{:>4.0f}%{}", bar_of(percent / 100), percent, partial_mark(figure)),
          is_wasted ? Colour::Yellow : Colour::Plain};
}

Cell memory_cell(const UsageRow& row) {
  const auto gib = [](const Figure& figure) {
    if (!figure.value) return std::string(unknown);
    const double amount = *figure.value / bytes_in_gib;
    return fmt::format("{:.{}f}", amount, amount > 0 && amount < 9.95 ? 1 : 0);
  };
  if (!row.memory_used.value) return unknown;
  return fmt::format("{}/{}Gi{}", gib(row.memory_used), gib(row.memory_total), partial_mark(row.memory_used));
}

Cell health_cell(const UsageRow& row) {
  const auto& [health, code] = row.health;
  switch (health) {
    case Health::Healthy:
      return "ok";
    case Health::Unknown:
      return unknown;
    case Health::Warning:
      return {"warn:" + code, Colour::Yellow};
    case Health::Fault:
      return {code.empty() ? "fault" : code, Colour::Red};
  }
  std::unreachable();
}

Cell idle_cell(const UsageRow& row) {
  if (!row.idle) return row.held > 0 || row.gpus == 0 || row.lacks_pods ? unknown : "-";
  if (row.idle_gpus == 0) return "-";
  return format_age(*row.idle) + (row.idle_gpus < row.held ? fmt::format("({}/{})", row.idle_gpus, row.held) : "");
}

Cell held_cell(const UsageRow& row) { return row.lacks_pods ? std::string(unknown) : std::to_string(row.held); }

/// A narrow terminal has room for the pods' names only.
Cell pods_cell(const UsageRow& row, ListStyle style) {
  if (row.lacks_pods) return unknown;
  const bool is_narrow = width_limit(style).value_or(120) < 120;
  return or_none(
      join(row.pods, ",", [&](const api::ObjectRef& pod) { return is_narrow ? pod.name.str() : pod.text(); }));
}

struct UsageColumn {
  std::string_view title;
  std::function<Cell(const UsageRow&)> cell_of;
};

/// A row without GPUs stands for a silent node, of which nothing but its name is known.
std::function<Cell(const UsageRow&)> unless_silent(std::function<Cell(const UsageRow&)> cell_of) {
  return [cell_of = std::move(cell_of)](const UsageRow& row) { return row.gpus > 0 ? cell_of(row) : unknown; };
}

std::vector<UsageColumn> subject_columns(const UsageView& view, const fleet::ShortIds& ids) {
  const auto id_of = [&ids, is_short = width_limit(view.style).has_value()](const UsageRow& row) {
    return is_short ? ids.of(row.card->id) : row.card->id;
  };
  const auto index_of = [](const UsageRow& row) -> Cell {
    return row.card->index ? std::to_string(*row.card->index) : std::string(unknown);
  };
  const UsageColumn node{"NODE", [](const UsageRow& row) { return or_none(join(row.nodes, ",")); }};
  const UsageColumn ns{"NAMESPACE", [](const UsageRow& row) { return or_none(row.owner.ns); }};
  const UsageColumn gpus{"GPUS", unless_silent([](const UsageRow& row) { return std::to_string(row.gpus); })};
  switch (view.grouping) {
    case UsageGrouping::Card:
      return {node, {"GPU", unless_silent(index_of)}, {"ID", unless_silent(id_of)}};
    case UsageGrouping::Pod:
      return {ns, {"POD", [](const UsageRow& row) { return row.owner.name.str(); }}, node, gpus};
    case UsageGrouping::Namespace:
      return {ns, {"PODS", [](const UsageRow& row) { return std::to_string(row.pods.size()); }}, gpus};
    case UsageGrouping::Node:
      return {node, gpus, {"HELD", unless_silent(held_cell)}};
  }
  std::unreachable();
}

std::vector<UsageColumn> usage_columns(const UsageView& view, const fleet::ShortIds& ids) {
  const bool is_wide = view.style.is_wide();
  std::vector<UsageColumn> columns = subject_columns(view, ids);
  columns.insert(columns.end(), {{"UTIL", utilization_cell},
                                 {"MEMORY", memory_cell},
                                 {"POWER", [](const UsageRow& row) { return figure_cell(row.power, "W"); }},
                                 {"TEMP", [](const UsageRow& row) { return figure_cell(row.temperature, "C"); }},
                                 {"HEALTH", health_cell}});
  if (is_wide || view.grouping == UsageGrouping::Pod || view.order == explain::UsageOrder::Idle)
    columns.push_back({"IDLE", idle_cell});
  if (view.grouping != UsageGrouping::Card) return columns;
  columns.push_back(
      {"PODS", unless_silent([style = view.style](const UsageRow& row) { return pods_cell(row, style); })});
  if (is_wide)
    columns.push_back({"MODEL", unless_silent([](const UsageRow& row) { return or_none(row.card->model); })});
  return columns;
}

/// A card's ID is never cut, since it is there to be copied.
std::vector<Concession> usage_concessions(std::span<const UsageColumn> columns, UsageGrouping grouping) {
  const std::size_t shortest_node = grouping == UsageGrouping::Pod ? 0 : 8;
  const std::initializer_list<std::pair<std::string_view, std::size_t>> in_order{
      {"GPU", 0},   {"PODS", 20},      {"NODE", 16}, {"HEALTH", 8}, {"POD", 28},      {"NODE", shortest_node},
      {"PODS", 14}, {"NAMESPACE", 12}, {"TEMP", 0},  {"POD", 12},   {"NAMESPACE", 9}, {"PODS", 6}};
  std::vector<Concession> concessions;
  for (const auto& [title, shortest] : in_order) {
    if (const UsageColumn* column = find_by(columns, title, &UsageColumn::title))
      concessions.push_back({static_cast<std::size_t>(column - columns.data()), shortest});
  }
  return concessions;
}

/// One warning for each of the first few reasons, with the nodes that have it.
void add_node_warnings(std::vector<std::string>& notes, std::string_view what, const api::Named<std::string>& reasons) {
  api::Named<std::vector<std::string>> nodes_by_reason;
  for (const auto& [node, reason] : reasons) nodes_by_reason[reason].push_back(node);
  std::size_t named = 0;
  for (auto& [reason, nodes] : nodes_by_reason | std::views::take(5)) {
    named += nodes.size();
    std::ranges::sort(nodes, natural_less);
    notes.push_back(fmt::format("warning: {} from {}: {}", what, join_some(std::move(nodes), ", ", 5), reason));
  }
  if (named < reasons.size())
    notes.push_back(
        fmt::format("warning: {} from {} more (see: dray top nodes -o yaml)", what, reasons.size() - named));
}

std::vector<std::string> usage_notes(const FleetUsage& usage, std::span<const UsageRow> rows, const UsageView& view) {
  std::vector<std::string> notes;
  add_node_warnings(notes, "no readings", usage.silent_nodes);
  add_node_warnings(notes, "incomplete readings", usage.incomplete_nodes);
  const bool has_marks = std::ranges::any_of(rows, [](const UsageRow& row) {
    return row.utilization.is_partial || row.memory_used.is_partial || row.power.is_partial ||
           row.temperature.is_partial;
  });
  if (has_marks && !is_json_or_yaml(view.style.format) && view.style.format != Format::Name)
    notes.emplace_back("note: a figure with * leaves out the GPUs that give no such reading");
  return notes;
}

void print_usage_table(const FleetUsage& usage, std::span<const UsageRow> known, const UsageView& view,
                       std::size_t most_rows) {
  std::vector<UsageRow> rows(known.begin(), known.end());
  if (view.grouping == UsageGrouping::Card || view.grouping == UsageGrouping::Node) {
    for (const auto& [node, reason] : usage.silent_nodes) rows.push_back({.nodes = {node}});
    explain::sort_usage_rows(rows, view.order);
  }
  if (rows.empty())
    return print_note(view.grouping == UsageGrouping::Card || view.grouping == UsageGrouping::Node
                          ? "No GPUs found."
                          : "No pods with GPUs found.");
  std::vector<std::string> ids;
  std::ranges::transform(usage.cards, std::back_inserter(ids), &explain::CardUsage::id);
  const fleet::ShortIds short_ids(ids);
  const std::vector<UsageColumn> columns = usage_columns(view, short_ids);
  Row header;
  for (const UsageColumn& column : columns) header.emplace_back(column.title);
  std::vector<Row> cells;
  for (const UsageRow& row : std::span(rows).first(std::min(rows.size(), most_rows))) {
    Row& line = cells.emplace_back();
    for (const UsageColumn& column : columns) line.push_back(column.cell_of(row));
  }
  FittedTable(std::move(header), usage_concessions(columns, view.grouping), view.style).print(std::move(cells));
  if (rows.size() > most_rows)
    print_line(fmt::format("and {} more; narrow the view, or use --sort-by", rows.size() - most_rows));
}

std::string usage_row_name(const UsageRow& row, UsageGrouping grouping) {
  if (row.card) return PciAddress::parse(row.card->id) ? row.card->node + "/" + row.card->id : row.card->id;
  if (grouping == UsageGrouping::Node) return "node/" + *row.nodes.begin();
  return grouping == UsageGrouping::Pod ? "pod/" + row.owner.text() : "namespace/" + row.owner.ns;
}

}  // namespace

void print_usage(const FleetUsage& usage, std::span<const UsageRow> rows, const UsageView& view,
                 std::optional<std::size_t> height) {
  const std::vector<std::string> notes = usage_notes(usage, rows, view);
  if (is_json_or_yaml(view.style.format)) {
    print_usage_json(usage, rows, view);
  } else if (view.style.format == Format::Name) {
    for (const UsageRow& row : rows) print_line(usage_row_name(row, view.grouping));
  } else {
    // The header, the count of further rows, the note on shortening and the cursor take a line each; a note may take
    // two.
    const std::size_t other_lines = 4 + (2 * notes.size());
    const std::size_t most_rows =
        height ? std::max(*height, other_lines + 1) - other_lines : std::numeric_limits<std::size_t>::max();
    print_usage_table(usage, rows, view, most_rows);
  }
  for (const std::string& note : notes) print_note(note);
}

}  // namespace dray::cli
