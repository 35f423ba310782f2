#include "cli/output/summary_output.h"

#include <algorithm>
#include <map>

#include "api/encoding/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "cli/output/fitted_table.h"
#include "cli/output/json.h"

namespace dray::cli {
namespace {

using explain::GroupCounts;
using fleet::State;

std::size_t out_of_service(const GroupCounts& counts) {
  return counts.in(State::Cordoned) + counts.in(State::Draining);
}

/// The number of free devices is shown only if it is exact: every slice was read, and no state is Unknown.
bool knows_free_count(const GroupCounts& counts, const Snapshot& snapshot) {
  return counts.in(State::Unknown) == 0 && snapshot.require(api::Kind::Slice);
}

/// Adds the counts to the members that `out` has.
json::object counts_json(const GroupCounts& counts, const Snapshot& snapshot, json::object out = {}) {
  const auto if_known = [&](std::size_t count) {
    return knows_free_count(counts, snapshot) ? json::value(count) : json::value();
  };
  out.insert({{"total", counts.total},
              {"cards", counts.cards},
              {"shares", counts.shares},
              {"inUse", counts.in(State::InUse)},
              {"idle", counts.idle},
              {"idleUnknown", counts.maybe_idle},
              {"cordoned", out_of_service(counts)},
              {"unavailable", counts.in(State::Unavailable)},
              {"unknown", counts.in(State::Unknown)},
              {"free", if_known(counts.in(State::Free))},
              {"freeAtOnce", if_known(counts.free_at_once)},
              {"mostFreeOnOneNode", if_known(counts.most_on_one_node)},
              {"nodeWithMostFree", knows_free_count(counts, snapshot) ? counts.best_node : ""},
              {"sharedWithRoom", if_known(counts.with_room)}});
  return out;
}

struct CountColumn {
  std::string_view title;
  /// For a terminal that is too narrow for the titles.
  std::string_view short_title;
  std::size_t (*count)(const GroupCounts&);
  bool is_about_free = false;
};

template <State Counted>
std::size_t count_in(const GroupCounts& counts) {
  return counts.in(Counted);
}

template <std::size_t GroupCounts::* Member>
std::size_t count_of(const GroupCounts& counts) {
  return counts.*Member;
}

constexpr std::string_view cards_title = "CARDS";
constexpr std::string_view in_use_title = "IN-USE";
constexpr std::string_view idle_title = "IDLE";
constexpr std::string_view most_title = "MOST-ON-ONE-NODE";

/// Some columns appear only where they add something.
std::vector<CountColumn> count_columns(const GroupCounts& all, bool wide) {
  std::vector<CountColumn> columns{{"TOTAL", "TOTAL", count_of<&GroupCounts::total>}};
  if (all.shares > 0) columns.push_back({cards_title, cards_title, count_of<&GroupCounts::cards>});
  columns.push_back({in_use_title, in_use_title, count_in<State::InUse>});
  columns.push_back({"CORDONED", "CORDONED", out_of_service});
  columns.push_back({"UNAVAILABLE", "UNAVAIL", count_in<State::Unavailable>});
  if (wide || all.in(State::Unknown) > 0) columns.push_back({"UNKNOWN", "UNKNOWN", count_in<State::Unknown>});
  columns.push_back({"FREE", "FREE", count_in<State::Free>, true});
  if (wide || all.free_at_once < all.in(State::Free))
    columns.push_back({"AT-ONCE", "AT-ONCE", count_of<&GroupCounts::free_at_once>, true});
  if (wide || all.with_room > 0)
    columns.push_back({"SHARED-WITH-ROOM", "W/ROOM", count_of<&GroupCounts::with_room>, true});
  columns.push_back({most_title, "MAX/NODE", count_of<&GroupCounts::most_on_one_node>, true});
  return columns;
}

/// In a pipe the column comes last, so that the others stay where scripts look for them.
void add_idle_column(std::vector<CountColumn>& columns) {
  const auto place =
      terminal_width() ? std::ranges::find(columns, in_use_title, &CountColumn::title) + 1 : columns.end();
  columns.insert(place, {idle_title, idle_title, count_of<&GroupCounts::idle>});
}

/// A compact table has short titles, and a column of its own for the node with the most free devices.
enum class Density : std::uint8_t { Full, Compact };

/// A row for each group: its values for the keys, and then its counts.
struct CountsTable {
  const Snapshot* snapshot;
  std::vector<std::string> key_titles;
  std::vector<CountColumn> columns;
  std::vector<GroupCounts> groups;

  void print(ListStyle style) const {
    const std::optional<std::size_t> limit = width_limit(style);
    if (limit && !fits_in_full(*limit)) {
      FittedTable(header(Density::Compact), concessions(), style).print(rows(Density::Compact));
    } else {
      FittedTable(header(Density::Full), {}, style).print(rows(Density::Full));
    }
  }

 private:
  [[nodiscard]] bool fits_in_full(std::size_t limit) const {
    std::vector<Row> all = rows(Density::Full);
    all.push_back(header(Density::Full));
    return fit(natural_layout(all), {}, limit).total() <= limit;
  }

  /// The counts by state, and what tells the rows apart, are the last to go.
  [[nodiscard]] std::vector<Concession> concessions() const {
    const std::size_t keys = key_titles.size();
    const std::size_t best_node = keys + columns.size();
    std::vector<Concession> in_order{leave_out(best_node)};
    if (const CountColumn* cards = find_by(columns, cards_title, &CountColumn::title))
      in_order.push_back(leave_out(keys + static_cast<std::size_t>(cards - columns.data())));
    for (std::size_t key = 0; key < keys; ++key) in_order.push_back(shorten(key, 28));
    in_order.push_back(leave_out(best_node - 1));
    for (const std::size_t shortest : {16U, 6U}) {
      for (std::size_t key = 0; key < keys; ++key) in_order.push_back(shorten(key, shortest));
    }
    return in_order;
  }

  [[nodiscard]] Row header(Density density) const {
    Row row(key_titles.begin(), key_titles.end());
    for (const CountColumn& column : columns)
      row.emplace_back(density == Density::Compact ? column.short_title : column.title);
    if (density == Density::Compact) row.emplace_back("ON");
    return row;
  }

  [[nodiscard]] std::vector<Row> rows(Density density) const {
    std::vector<Row> all;
    all.reserve(groups.size());
    for (const GroupCounts& counts : groups) all.push_back(row_of(counts, density));
    return all;
  }

  [[nodiscard]] Row row_of(const GroupCounts& counts, Density density) const {
    Row row;
    for (const std::string& value : counts.values) row.emplace_back(or_none(value));
    for (const CountColumn& column : columns) row.emplace_back(cell_of(counts, column, density));
    if (density == Density::Compact && names_best_node(counts)) row.emplace_back(counts.best_node);
    return row;
  }

  [[nodiscard]] bool names_best_node(const GroupCounts& counts) const {
    return knows_free_count(counts, *snapshot) && !counts.best_node.empty();
  }

  [[nodiscard]] std::string cell_of(const GroupCounts& counts, const CountColumn& column, Density density) const {
    const std::size_t count = column.count(counts);
    if (column.is_about_free && !knows_free_count(counts, *snapshot)) return "?";
    if (column.title == idle_title && counts.maybe_idle > 0) return count == 0 ? "?" : fmt::format("{}+", count);
    if (column.title == most_title && density == Density::Full && names_best_node(counts))
      return fmt::format("{} ({})", count, counts.best_node);
    return std::to_string(count);
  }
};

/// Without a header, a script would take a driver's name for a value of any other key.
bool can_be_a_drivers_name(std::span<const fleet::GroupKey> by) {
  return by.size() == 1 && (by.front().key() == "model" || by.front().key() == "driver");
}

}  // namespace

bool shows_idle_column(const Snapshot& snapshot, const explain::Summary& summary, std::span<const fleet::GroupKey> by,
                       ListStyle style) {
  if (summary.gpus.idle > 0 && terminal_width()) return true;
  return !snapshot.fleet.health_reports().empty() &&
         (style.is_wide() || find_by(by, "namespace", &fleet::GroupKey::key));
}

void print_summary_table(const Snapshot& snapshot, const explain::Summary& summary, std::span<const fleet::GroupKey> by,
                         ListStyle style) {
  const bool has_gpus = summary.gpus.total > 0;
  const bool has_others_too = has_gpus && !summary.other_drivers.empty();
  CountsTable table{.snapshot = &snapshot,
                    .columns = count_columns(summary.all, style.is_wide()),
                    .groups = has_gpus ? summary.gpu_groups : summary.groups};
  const std::vector<CountColumn> columns_for_others = table.columns;
  if (shows_idle_column(snapshot, summary, by, style)) add_idle_column(table.columns);
  std::ranges::transform(by, std::back_inserter(table.key_titles), &fleet::GroupKey::title);
  if (style.has_header() && (table.groups.size() > 1 || has_others_too)) {
    GroupCounts& total = table.groups.emplace_back(has_gpus ? summary.gpus : summary.all);
    total.values.assign(by.size(), "(all)");
  }
  if (has_others_too && !style.has_header() && can_be_a_drivers_name(by))
    std::ranges::copy(summary.other_drivers, std::back_inserter(table.groups));
  table.print(style);
  if (has_others_too && style.has_header()) {
    print_line("");
    CountsTable{&snapshot, {"OTHER-DEVICES"}, columns_for_others, summary.other_drivers}.print(style);
  }
  if (summary.gpus.cards < summary.gpus.total)
    print_note(fmt::format("note: these {} {} are on {}", summary.gpus.total,
                           summary.gpus.shares > 0 ? "GPUs, partitions and shares" : "GPUs and partitions",
                           counted(summary.gpus.cards, "card")));
}

void print_summary_json(const Snapshot& snapshot, const explain::Summary& summary, std::span<const fleet::GroupKey> by,
                        Format format) {
  std::map<std::vector<std::string>, GroupCounts> gpus_by_values;
  for (const GroupCounts& counts : summary.gpu_groups) gpus_by_values.emplace(counts.values, counts);
  json::object report{{"by", join(by, ",", &fleet::GroupKey::key)}};
  report["items"] = api::array_of(summary.groups, [&](const GroupCounts& counts) {
    json::object keys;
    for (std::size_t at = 0; at < by.size(); ++at) keys[by[at].key()] = counts.values[at];
    json::object item = counts_json(counts, snapshot, {{"key", counts.key}, {"keys", std::move(keys)}});
    item["gpus"] = counts_json(gpus_by_values[counts.values], snapshot);
    return item;
  });
  report["gpus"] = counts_json(summary.gpus, snapshot);
  report["otherDevices"] = api::array_of(summary.other_drivers, [&](const GroupCounts& counts) {
    return counts_json(counts, snapshot, {{"driver", counts.key}});
  });
  report["all"] = counts_json(summary.entries, snapshot);
  print_report(snapshot, std::move(report), format);
}

}  // namespace dray::cli
