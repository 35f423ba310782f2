#include <algorithm>
#include <map>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_plugin_notes.h"
#include "cli/output/device_text.h"
#include "cli/output/fitted_table.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "fleet/device_uses.h"
#include "fleet/target.h"
#include "fleet/view.h"
#include "plan/drain/eviction_cost.h"
#include "plan/drain/timed_drains.h"

namespace dray::cli::who_command {
namespace {

struct Arguments {
  ListFlags list;

  void declare(FlagSet& flags) { list.declare(flags, list_formats); }
};

std::string_view status_of(const fleet::DeviceUse& use) {
  if (!use.pod) return use.pod_name.empty() ? "<none>" : "<unknown>";
  if (use.pod->meta.deleting) return "Terminating";
  switch (use.pod->phase) {
    case api::Phase::Pending:
      return "Pending";
    case api::Phase::Running:
      return "Running";
    case api::Phase::Finished:
      return "Finished";
  }
  std::unreachable();
}

Row row_of(const Snapshot& snapshot, const fleet::Device& device, const fleet::DeviceUse& use, bool wide) {
  Row row{device.key.short_text(), use.ns(), or_none(use.pod_name), owner_of(use),
          or_none(claim_name_of(use)) + (use.is_admin_access() ? "(admin)" : "")};
  if (wide)
    row.insert(row.end(), {status_of(use), container_names(use, device), or_none(device.node), or_none(device.id)});
  row.emplace_back(budgets_of(snapshot, use));
  return row;
}

std::string nobody_uses(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views,
                        const std::optional<std::string>& ns) {
  if (views.empty()) return "No devices found.";
  std::vector<fleet::Device> devices;
  std::ranges::transform(views, std::back_inserter(devices), &fleet::DeviceView::device);
  std::string_view caveat;
  if (!fleet::unclaimed_uses_of(snapshot.fleet, devices).empty())
    caveat = devices.front().key.pool.is_device_plugin() ? ", as far as the agent has said" : " through a claim";
  const std::string what = fmt::format("{}{}{}", devices.size() > 1 ? "any of the " : "", name_of(devices), caveat);
  if (!ns) return fmt::format("Nobody uses {}.", what);
  const auto is_used_by_others = [&](const fleet::DeviceView& view) { return count_hidden_users(snapshot, view) > 0; };
  return fmt::format("No pod in namespace \"{}\" uses {}.{}", *ns, what,
                     std::ranges::any_of(views, is_used_by_others)
                         ? " There are users in other namespaces; to list them, leave out -n."
                         : "");
}

FittedTable user_table(ListStyle style) {
  constexpr std::size_t device = 0;
  constexpr std::size_t ns = 1;
  constexpr std::size_t pod = 2;
  constexpr std::size_t owner = 3;
  constexpr std::size_t claim = 4;
  constexpr std::size_t budget = 5;
  Row header{"DEVICE", "NAMESPACE", "POD", "OWNER", "CLAIM", "BUDGET"};
  if (style.is_wide()) header.insert(header.end() - 1, {"STATUS", "CONTAINERS", "NODE", "ID"});
  return {std::move(header),
          {leave_out(claim), shorten(budget, 20), shorten(owner, 16), leave_out(owner), shorten(pod, 20),
           shorten(ns, 12), shorten(device, 20), leave_out(budget), shorten(pod, 12), shorten(device, 12)},
          style};
}

void print_user_rows(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views, ListStyle style,
                     const std::optional<std::string>& ns) {
  std::vector<Row> rows;
  for (const fleet::DeviceView& view : views) {
    for (const fleet::DeviceUse& use : view.users) rows.push_back(row_of(snapshot, view.device, use, style.is_wide()));
  }
  if (!rows.empty()) {
    user_table(style).print(std::move(rows));
  } else if (snapshot.require(api::Kind::Claim)) {
    print_note(nobody_uses(snapshot, views, ns));
  }
}

/// Notes what evicting the pods would cost, with one line for all pods that cost the same. This is not a column of the
/// table, since scripts rely on its columns.
void note_eviction_costs(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views) {
  plan::EvictionCosts costs(snapshot.fleet, pods_in(views));
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> pods_by_cost;
  for (const api::Pod* pod : pods_in(views)) {
    if (std::string cost = costs.of(*pod).text(); !cost.empty())
      pods_by_cost[{pod->meta.ns, std::move(cost)}].push_back(pod->meta.ref().text());
  }
  for (auto& [cost, pods] : pods_by_cost) {
    std::ranges::sort(pods, natural_less);
    print_note(fmt::format("note: {}: {}", join_some(pods, ", ", 2), cost.second));
  }
}

void note_deadlines(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views) {
  const std::set<const api::Pod*> listed = pods_in(views);
  for (const auto& [ref, deadline] : plan::deadlines_in(snapshot.fleet, snapshot.time())) {
    if (listed.contains(find_in(snapshot.fleet.pods(), ref)))
      print_note(fmt::format("note: {} must leave by {}", ref.text(), deadline.text(snapshot.time())));
  }
}

/// Warns of the pods that may use these devices and are not in the table, which a drain would name too.
void warn_of_other_uses(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views,
                        const std::optional<std::string>& ns) {
  std::vector<fleet::Device> devices;
  std::ranges::transform(views, std::back_inserter(devices), &fleet::DeviceView::device);
  for (const fleet::DeviceUse& use : fleet::unclaimed_uses_of(snapshot.fleet, devices)) {
    if (use.kind == fleet::UseKind::DevicePlugin && use.device.pool.is_device_plugin() &&
        ns.value_or(use.ns()) == use.ns())
      warn(fmt::format("pod {} has {} on node {}, and the agent has not said which", use.pod->meta.ref().text(),
                       use.what, use.pod->node));
    const bool is_a_monitor = api::daemon_set_of(*use.pod) && !use.names_the_card;
    if (use.kind != fleet::UseKind::DirectAccess || is_a_monitor || ns.value_or(use.ns()) != use.ns()) continue;
    warn(fmt::format("pod {} reaches {} without a claim, through {}", use.pod->meta.ref().text(),
                     use.names_the_card ? use.device.short_text() : "the GPUs of node " + use.pod->node, use.what));
  }
}

void note_if_one_partition(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views) {
  if (views.size() != 1 || views.front().device.role != fleet::Role::Partition || views.front().device.is_anonymous())
    return;
  const fleet::Device& device = views.front().device;
  const auto& all = snapshot.fleet.pools().at(device.key.pool).devices;
  if (std::ranges::count(all, device.card_index, &fleet::Device::card_index) == 1) return;
  print_note(fmt::format(
      "note: this is one partition, and a cordon or a drain covers its whole card; for all who use that: dray who {}",
      device.pci_address ? device.node + "/" + device.pci_address->text() : device.card().str()));
}

void print_pod_names(const std::vector<fleet::DeviceView>& views) {
  std::set<std::string> pods;
  for (const fleet::DeviceView& view : views) {
    for (const fleet::DeviceUse& use : view.users) {
      if (!use.pod_name.empty()) pods.insert(name_of(use));
    }
  }
  for (const std::string& pod : pods) print_line(pod);
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const DeviceFilter filter{.query = arguments.list.devices.query, .ns = global.ns};
  const Format format = arguments.list.style.format;
  DRAY_TRY(fleet::check(filter.query));
  const Snapshot snapshot = DRAY_TRY(read_snapshot(global, arguments.list.from, {eviction_kinds}));
  const auto [views, outcome] = DRAY_TRY(select_devices(snapshot, filter));
  if (is_json_or_yaml(format)) {
    print_uses_json(snapshot, views, format);
  } else if (format == Format::Name) {
    print_pod_names(views);
  } else {
    print_user_rows(snapshot, views, arguments.list.style, global.ns);
    note_anonymous_devices(views);
    note_eviction_costs(snapshot, views);
    note_deadlines(snapshot, views);
  }
  warn_of_other_uses(snapshot, views, global.ns);
  note_if_one_partition(snapshot, views);
  DRAY_TRY(outcome);
  const auto is_behind_plugin = [](const fleet::DeviceView& view) { return view.device.key.pool.is_device_plugin(); };
  if (std::ranges::any_of(views, is_behind_plugin))
    DRAY_TRY(within("there may be other users", snapshot.require(api::Kind::Pod)));
  return within("there may be other users", snapshot.require(api::Kind::Claim));
}

constexpr std::string_view examples = R"(
  dray who GPU-20f3
  dray who node/n1 -o wide
  dray who pod/train-0 -n ml
  dray who --driver gpu.nvidia.com -n ml)";

}  // namespace

const Command definition{.name = "who",
                         .summary = "List the pods that use a device, with their owners and budgets",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::who_command
