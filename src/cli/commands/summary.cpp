#include "explain/summary.h"

#include "api/encoding/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_text.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "fleet/group_key.h"
#include "fleet/view.h"

namespace dray::cli::summary_command {
namespace {

using explain::GroupCounts;
using fleet::State;

struct Arguments {
  ListFlags list;
  std::string by = "model";

  void declare(FlagSet& flags) {
    list.declare(flags, report_formats);
    declare_group_key(flags, "--by", "Group", by);
  }
};

std::size_t out_of_service(const GroupCounts& counts) {
  return counts.in(State::Cordoned) + counts.in(State::Draining);
}

/// The number of free devices is shown only if it is exact: every slice was read, and no state is Unknown.
bool knows_free_count(const GroupCounts& counts, const Snapshot& snapshot) {
  return counts.in(State::Unknown) == 0 && snapshot.require(api::Kind::Slice);
}

json::object counts_json(const GroupCounts& counts, const Snapshot& snapshot) {
  const auto if_known = [&](std::size_t count) {
    return knows_free_count(counts, snapshot) ? json::value(count) : json::value();
  };
  return {{"total", counts.total},
          {"cards", counts.cards},
          {"shares", counts.shares},
          {"inUse", counts.in(State::InUse)},
          {"cordoned", out_of_service(counts)},
          {"unavailable", counts.in(State::Unavailable)},
          {"unknown", counts.in(State::Unknown)},
          {"free", if_known(counts.in(State::Free))},
          {"freeAtOnce", if_known(counts.free_at_once)},
          {"mostFreeOnOneNode", if_known(counts.most_on_one_node)},
          {"nodeWithMostFree", knows_free_count(counts, snapshot) ? counts.best_node : ""},
          {"sharedWithRoom", if_known(counts.with_room)}};
}

void print_summary_json(const explain::Summary& summary, const fleet::GroupKey& by, const Snapshot& snapshot,
                        Format format) {
  json::object report{{"by", by.key()}};
  report["items"] = api::array_of(summary.groups, [&](const GroupCounts& counts) {
    json::object item{{"key", counts.key}};
    for (const auto& member : counts_json(counts, snapshot)) item.insert(member);
    return item;
  });
  report["gpus"] = counts_json(summary.gpus, snapshot);
  report["all"] = counts_json(summary.entries, snapshot);
  print_report(snapshot, std::move(report), format);
}

void print_summary_rows(const explain::Summary& summary, const fleet::GroupKey& by, const Snapshot& snapshot,
                        ListStyle style) {
  struct Column {
    const char* title;
    bool is_shown;
    std::size_t (*count)(const GroupCounts&);
    bool is_about_free = false;
  };
  const GroupCounts& all = summary.all;
  const bool wide = style.format == Format::Wide;
  const std::array columns{
      Column{"TOTAL", true, [](const GroupCounts& counts) { return counts.total; }},
      Column{"CARDS", all.shares > 0, [](const GroupCounts& counts) { return counts.cards; }},
      Column{"IN-USE", true, [](const GroupCounts& counts) { return counts.in(State::InUse); }},
      Column{"CORDONED", true, out_of_service},
      Column{"UNAVAILABLE", true, [](const GroupCounts& counts) { return counts.in(State::Unavailable); }},
      Column{"UNKNOWN", wide || all.in(State::Unknown) > 0,
             [](const GroupCounts& counts) { return counts.in(State::Unknown); }},
      Column{"FREE", true, [](const GroupCounts& counts) { return counts.in(State::Free); }, true},
      Column{"AT-ONCE", wide || all.free_at_once < all.in(State::Free),
             [](const GroupCounts& counts) { return counts.free_at_once; }, true},
      Column{"SHARED-WITH-ROOM", wide || all.with_room > 0, [](const GroupCounts& counts) { return counts.with_room; },
             true},
      Column{"MOST-ON-ONE-NODE", true, [](const GroupCounts& counts) { return counts.most_on_one_node; }, true}};

  std::vector<Row> rows;
  const auto add = [&](const std::string& label, auto cell) {
    Row& row = rows.emplace_back(Row{label});
    for (const Column& column : columns) {
      if (column.is_shown) row.emplace_back(cell(column));
    }
  };
  const auto add_counts = [&](const std::string& label, const GroupCounts& counts) {
    const bool is_free_known = knows_free_count(counts, snapshot);
    add(label, [&](const Column& column) {
      return column.is_about_free && !is_free_known ? "?" : std::to_string(column.count(counts));
    });
    if (is_free_known && !counts.best_node.empty())
      rows.back().back() = fmt::format("{} ({})", counts.most_on_one_node, counts.best_node);
  };
  if (!style.no_headers) add(to_upper(by.key()), [](const Column& column) { return column.title; });
  for (const GroupCounts& counts : summary.groups) add_counts(or_none(counts.key), counts);
  if (!style.no_headers && summary.gpus.total > 0 && summary.gpus.total < all.total) add_counts("(GPUs)", summary.gpus);
  if (!style.no_headers && summary.groups.size() > 1) add_counts("(all)", all);
  print_table(rows);
  if (summary.gpus.cards < summary.gpus.total)
    print_note(fmt::format("note: these {} {} are on {}", summary.gpus.total,
                           summary.gpus.shares > 0 ? "GPUs, partitions and shares" : "GPUs and partitions",
                           counted(summary.gpus.cards, "card")));
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const ListStyle style = arguments.list.style;
  const DeviceFilter filter{.query = arguments.list.devices.query, .ns = global.ns};
  const Snapshot& snapshot = keep_until_exit(DRAY_TRY(read_snapshot(global, arguments.list.from)));
  const auto [views, outcome] = DRAY_TRY(select_current_devices(snapshot, filter));
  const auto by = DRAY_TRY(within("--by", fleet::GroupKey::named(arguments.by, snapshot.fleet)));
  const explain::Summary summary = explain::summarize(snapshot.fleet, views, by);
  if (is_json_or_yaml(style.format)) {
    print_summary_json(summary, by, snapshot, style.format);
  } else if (views.empty()) {
    note_no_devices(snapshot);
  } else {
    print_summary_rows(summary, by, snapshot, style);
  }
  return outcome;
}

constexpr std::string_view examples = R"(
  dray summary
  dray summary --by namespace
  dray summary --by driverVersion --class gpu.nvidia.com -o json)";

}  // namespace

const Command definition{.name = "summary",
                         .summary = "Count the devices that are in use, cordoned and truly free",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::summary_command
