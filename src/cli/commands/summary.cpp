#include "explain/summary.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/device_text.h"
#include "cli/output/format.h"
#include "cli/output/idle_output.h"
#include "cli/output/summary_output.h"
#include "fleet/group_key.h"

namespace dray::cli::summary_command {
namespace {

Result<> add_keys(std::vector<std::string>& keys, std::string_view text) {
  for (const std::string_view key : split(text, ',')) {
    if (trim(key).empty()) return fail(Fault::BadInput, "a key is empty; write, for example: --by node,model");
    keys.emplace_back(trim(key));
  }
  return {};
}

struct Arguments {
  ListFlags list;
  std::vector<std::string> by;

  void declare(FlagSet& flags) {
    list.declare(flags, report_formats);
    flags
        .value("--by", "KEY,...", "Group by " + group_key_choices(),
               [this](const std::string& text) { return add_keys(by, text); })
        .completed_by(complete_group_keys);
  }
};

Result<std::vector<fleet::GroupKey>> keys_named(std::vector<std::string> names, const fleet::Fleet& fleet) {
  if (names.empty()) names.emplace_back("model");
  std::vector<fleet::GroupKey> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) keys.push_back(DRAY_TRY(fleet::GroupKey::named(name, fleet)));
  return keys;
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const ListStyle style = arguments.list.style;
  const Snapshot& snapshot = keep_until_exit(DRAY_TRY(read_snapshot(global, arguments.list.from, {activity_kinds})));
  // -n hides no users here, or --by namespace would count the devices of other namespaces as nobody's.
  const auto [views, outcome] = DRAY_TRY(select_current_devices(snapshot, {.query = arguments.list.devices.query}));
  const std::vector<fleet::GroupKey> by = DRAY_TRY(within("--by", keys_named(arguments.by, snapshot.fleet)));
  const explain::Summary summary = explain::summarize(snapshot.fleet, views, by);
  if (is_json_or_yaml(style.format)) {
    print_summary_json(snapshot, summary, by, style.format);
  } else if (views.empty()) {
    note_no_devices(snapshot);
  } else {
    print_summary_table(snapshot, summary, by, style);
    if (shows_idle_column(snapshot, summary, by, style)) note_unknown_activity(views);
  }
  return outcome;
}

constexpr std::string_view examples = R"(
  dray summary
  dray summary --by namespace
  dray summary --by topology.kubernetes.io/zone,model
  dray summary --by driverVersion --class gpu.nvidia.com -o json)";

}  // namespace

const Command definition{.name = "summary",
                         .summary = "Count the devices that are in use, cordoned and truly free",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::summary_command
