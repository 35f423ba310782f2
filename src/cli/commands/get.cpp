#include <map>

#include "base/flag_reader.h"
#include "cli/cluster/watch_devices.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_plugin_notes.h"
#include "cli/output/device_table.h"
#include "cli/output/device_text.h"
#include "cli/output/format.h"
#include "cli/output/idle_output.h"
#include "cli/output/json.h"
#include "fleet/group_key.h"
#include "fleet/view.h"

namespace dray::cli::get_command {
namespace {

using Views = std::vector<fleet::DeviceView>;

struct Arguments {
  ListFlags list;
  std::set<fleet::State> states;
  std::optional<Duration> idle_for;
  bool watch = false;
  std::string sort_by;

  void declare(FlagSet& flags) {
    list.declare(flags, list_formats);
    declare_states(flags, states);
    flags.value("--idle", "DURATION", "Only GPUs that are held and have done nothing for this long, such as 1h",
                into(idle_for, parse_duration));
    flags.toggle("-w,--watch", "Go on, and print each device again when it changes", watch);
    flags.value("--sort-by", "KEY", "Sort by " + group_key_choices(), into(sort_by, non_empty))
        .completed_by(complete_group_keys);
  }
};

void print_rows(const Snapshot& snapshot, const Views& views, ListStyle style) {
  const DeviceRows rows_of(snapshot, style, snapshot.time());
  std::vector<Row> rows;
  rows.reserve(views.size());
  for (const fleet::DeviceView& view : views) rows.push_back(rows_of(view));
  device_table(style).print(std::move(rows));
}

Views sorted_by(Views views, const fleet::GroupKey& key) {
  std::multimap<fleet::GroupKey::Value, fleet::DeviceView> by_value;
  for (fleet::DeviceView& view : views) {
    fleet::GroupKey::Value value = key.values_of(view).front();
    by_value.emplace(std::move(value), std::move(view));
  }
  views.clear();
  for (auto& [value, view] : by_value) views.push_back(std::move(view));
  return views;
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const ListStyle style = arguments.list.style;
  const DeviceFilter filter{.query = arguments.list.devices.query,
                            .ns = global.ns,
                            .states = arguments.states,
                            .idle_for = arguments.idle_for};
  if (arguments.watch) {
    if (!arguments.list.from.empty()) return fail(Fault::BadInput, "--watch needs a cluster, not --from");
    if (!arguments.sort_by.empty())
      return fail(Fault::BadInput, "--watch prints changes as they come, so it cannot --sort-by");
    if (arguments.idle_for)
      return fail(Fault::BadInput, "--watch does not follow --idle; try: dray top -w --sort-by idle");
    return watch_devices(global, filter, style);
  }
  const Snapshot& snapshot = keep_until_exit(DRAY_TRY(read_snapshot(global, arguments.list.from, {activity_kinds})));
  auto [views, outcome] = DRAY_TRY(select_current_devices(snapshot, filter));
  if (!arguments.sort_by.empty()) {
    const fleet::GroupKey key =
        DRAY_TRY(within("--sort-by", fleet::GroupKey::named(arguments.sort_by, snapshot.fleet)));
    views = sorted_by(std::move(views), key);
  } else if (arguments.idle_for) {
    std::ranges::stable_sort(views, {}, [](const fleet::DeviceView& view) { return view.activity.idle_since; });
  }
  if (is_json_or_yaml(style.format)) {
    print_devices_json(snapshot, views, style.format);
  } else if (views.empty() && arguments.idle_for) {
    print_note(fmt::format("No GPU is known to have been idle for {}.", format_duration(*arguments.idle_for)));
  } else if (views.empty()) {
    note_no_devices(snapshot);
  } else if (style.format == Format::Name) {
    print_names(views);
  } else if (arguments.idle_for) {
    print_idle_table(snapshot, views, style);
  } else {
    print_rows(snapshot, views, style);
    note_anonymous_devices(views);
  }
  return outcome;
}

constexpr std::string_view examples = R"(
  dray get
  dray get node/n1 -o wide
  dray get --state Cordoned,Draining -w
  dray get --idle 1h
  dray get --sort-by memory
  dray get --cel 'device.capacity["gpu.nvidia.com"].memory.isGreaterThan(quantity("40Gi"))'
  dray get --from dump.json -o name
  dray get -o custom-columns='NODE:.node,ID:.id,PODS:.users[*].pod'
  dray get --state Free -o jsonpath='{.items[*].id}')";

}  // namespace

const Command definition{.name = "get",
                         .summary = "List devices, as the scheduler sees them",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::get_command
