#include <algorithm>
#include <ranges>

#include "api/encoding/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/missing_crds.h"
#include "cli/commands.h"
#include "cli/input/read_flags.h"
#include "cli/input/selection.h"
#include "cli/input/snapshot.h"
#include "cli/output/card_history.h"
#include "cli/output/console.h"
#include "cli/output/device_text.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "cli/output/taint_notes.h"
#include "fleet/kubelet_health.h"
#include "fleet/patching.h"
#include "fleet/plugin_reports.h"
#include "fleet/target.h"
#include "fleet/view.h"
#include "plan/drain/eviction_cost.h"
#include "plan/drain/timed_drains.h"

namespace dray::cli::describe_command {
namespace {

struct Arguments {
  ListFlags list;

  void declare(FlagSet& flags) { list.declare(flags, list_formats); }
};

void print_section(std::string_view title, const std::vector<Row>& rows) {
  print_line(fmt::format("{}:{}", title, rows.empty() ? " <none>" : ""));
  print_table(rows, 2);
}

std::string text_of(const api::Amount& amount) { return amount.value.text(); }

using api::text_of;

/// A row for each attribute or capacity, with its value and where that comes from. Those that a patch removes are
/// included.
template <class T>
std::vector<Row> entry_rows(const fleet::Device& device, Shared<api::Entries<T>> api::Device::* entries) {
  const std::string& driver = device.key.pool.driver;
  api::Entries<Row> rows;
  for (const auto& [name, value] : *(*device.effective.*entries)) {
    rows[fleet::qualified(driver, name)] = {fleet::qualified(driver, name), text_of(value),
                                            device.key.pool.is_device_plugin() ? "" : "from the driver"};
  }
  for (const fleet::AppliedPatches::Edit& edit :
       device.patching ? device.patching->edits : std::vector<fleet::AppliedPatches::Edit>{}) {
    if (edit.is_capacity != std::is_same_v<T, api::Amount>) continue;
    const T* effective = fleet::find_entry(*(*device.effective.*entries), driver, edit.name);
    const T* published = fleet::find_entry(*(*device.published.*entries), driver, edit.name);
    std::string origin = fmt::format("from ResourceSlicePatch/{}{}", edit.patch,
                                     published ? "; the driver says " + text_of(*published) : "");
    for (const fleet::AppliedPatches::Loss& loss : device.patching->losses) {
      if (loss.name == edit.name) origin += "; overrides ResourceSlicePatch/" + loss.patch;
    }
    rows[edit.name] = {edit.name, effective ? text_of(*effective) : "<removed>", origin};
  }
  std::vector<Row> sorted;
  std::ranges::move(rows | std::views::values, std::back_inserter(sorted));
  return sorted;
}

std::string source_of(const Snapshot& snapshot, const fleet::Pool& pool, const fleet::Device& device) {
  if (!pool.key.is_device_plugin()) {
    if (fleet::is_unlisted_while_in_use(snapshot.fleet, device))
      return "its driver, which lists it again once it is free";
    const fleet::SlicePtr slice = pool.slice_of(device);
    return slice ? "ResourceSlice/" + slice->meta.name : "missing: no current ResourceSlice lists it";
  }
  if (device.is_anonymous())
    return "a device plugin; this stands for one of the node's devices, and for no particular one";
  if (!device.reported) return "missing: no device plugin lists it";
  const std::string stale = fleet::why_stale(snapshot.fleet, device);
  return fmt::format("a device plugin, as {} in PluginReport/{}{}", device.reported->id, device.node,
                     stale.empty() ? "" : " (stale: " + stale + ")");
}

/// What kubelet and the device plugin say of the device's health; nothing if neither says anything.
std::vector<std::string> health_of(const Snapshot& snapshot, const fleet::DeviceView& view) {
  std::vector<std::string> verdicts;
  for (const fleet::DeviceUse& use : view.users) {
    if (!use.pod) continue;
    for (const fleet::UnhealthyReport& report : fleet::unhealthy_reports_of(snapshot.fleet, *use.pod)) {
      if (!report.device) verdicts.push_back("Perhaps unhealthy; " + report.text() + ", and that may be this device");
      if (report.device && report.device->key == view.device.key) verdicts.push_back("Unhealthy; " + report.text());
    }
  }
  if (const auto& reported = view.device.reported; reported && (!reported->healthy || verdicts.empty()))
    verdicts.emplace_back(reported->healthy ? "Healthy" : "Unhealthy, says its device plugin");
  return verdicts;
}

void print_identity(const Snapshot& snapshot, const fleet::DeviceView& view, const explain::CardRecord& card) {
  const fleet::Device& device = view.device;
  const fleet::Pool& pool = snapshot.fleet.pools().at(device.key.pool);
  const std::string reason = view.state_reason.empty() ? "" : fmt::format(" ({})", view.state_reason);
  std::vector<Row> rows{{"Name:", device.key.text()},
                        {"Node:", or_none(device.node)},
                        {"ID:", or_none(device.id)},
                        {"State:", fmt::format("{}{}", fleet::name_of(view.state), reason)},
                        {"Source:", source_of(snapshot, pool, device)}};
  if (view.activity.idle_since)
    rows.push_back({"Idle since:", format_time_from(*view.activity.idle_since, snapshot.time())});
  if (view.activity.doubt)
    rows.push_back({"Idle since:", fmt::format("<unknown> ({})", fleet::text_of(*view.activity.doubt))});
  for (const std::string& health : health_of(snapshot, view)) rows.push_back({"Health:", health});
  std::ranges::move(card_health_rows(card, snapshot.time()), std::back_inserter(rows));
  if (!device.parent_id.empty()) rows.insert(rows.begin() + 3, {"Partition of:", device.parent_id});
  if (device.pci_address) rows.push_back({"PCI address:", device.pci_address->text()});
  const api::Node* node = find_in(snapshot.fleet.nodes(), device.node);
  if (const auto order = node ? api::planned_order_of(*node) : std::nullopt) {
    rows.push_back({"Planned:", fmt::format("a {} of its node at {}, by {}", order->noun(),
                                            format_time_from(order->start_at, snapshot.time()), order->requested_by)});
  }
  if (const auto overlay = pool.overlay_in_force(); !overlay.empty()) {
    rows.push_back(
        {"Overlay:", join(overlay, ", ", [](const auto& copy) { return "ResourceSlice/" + copy->meta.name; })});
  }
  print_table(rows);
}

void print_entries(const fleet::Device& device) {
  print_section("Attributes", entry_rows(device, &api::Device::attributes));
  print_section("Capacity", entry_rows(device, &api::Device::capacity));
  std::vector<Row> counters;
  for (const api::CounterSet& set : *device.published->consumes) {
    for (const auto& [name, amount] : set.counters) counters.push_back({set.name + "/" + name, text_of(amount)});
  }
  if (!counters.empty()) print_section("Shared counters", counters);
  if (!device.patching) return;
  std::vector<Row> skipped;
  for (const std::string& patch : device.patching->too_large)
    skipped.push_back({patch, "the device would have too many entries"});
  for (const auto& [patch, message] : device.patching->failures) skipped.push_back({patch, message});
  if (!skipped.empty()) print_section("Patches not applied", skipped);
}

void print_device_taint(const api::DeviceTaint& taint, Time now) {
  const auto who_and_when = [&](std::string_view by, std::string_view at) {
    const auto when = parse_time(taint.meta.annotation(at));
    return fmt::format("{}{}", taint.meta.annotation(by), when ? " at " + format_time_from(*when, now) : "");
  };
  std::vector<Row> rows;
  const auto add = [&](const std::string& label, const std::string& text) {
    if (!text.empty()) rows.push_back({label + ":", text});
  };
  add("Reason", taint.spec.reason);
  add("Requested by", who_and_when(api::keys::requested_by, api::keys::requested_at));
  add("Changed by", who_and_when(api::keys::changed_by, api::keys::changed_at));
  add("Starts", taint.spec.start_at ? format_time_from(*taint.spec.start_at, now) : "");
  add("Drain flags", taint.spec.taint.effect == api::Effect::NoExecute ? flags_of(taint.spec.eviction) : "");
  add("Expires", taint.spec.expires_at ? format_time(*taint.spec.expires_at) : "");
  if (!taint.status.describes_current_spec(taint.meta)) add("Status", "no controller has acted on its latest change");
  for (const api::Condition& condition : taint.status.conditions) {
    if (condition.type == api::conditions::ready || condition.reason == "NotRequested" || condition.message.empty())
      continue;
    add(condition.type, fmt::format("{}: {}", condition.holds ? "True" : "False", condition.message));
  }
  print_table(rows, 4);
}

void print_taints(const fleet::DeviceView& view, Time now) {
  print_line(view.taints.empty() && view.dormant.empty() ? "Taints: <none>" : "Taints:");
  for (const fleet::AppliedTaint& applied : view.taints) {
    print_line(fmt::format("  {} from {}", applied.taint.text(), applied.source.text()));
    if (applied.request) print_device_taint(*applied.request, now);
  }
  for (const api::DeviceTaint* taint : view.dormant) {
    print_line(fmt::format("  (not applied) {} from DeviceTaint/{}", taint->spec.taint.text(), taint->meta.name));
    print_device_taint(*taint, now);
  }
}

std::string_view users_heading(const Snapshot& snapshot, const fleet::DeviceView& view) {
  if (!view.users.empty()) return "Users:";
  if (count_hidden_users(snapshot, view) > 0) return "Users: <other-namespaces>";
  const api::Kind holders = view.device.key.pool.is_device_plugin() ? api::Kind::Pod : api::Kind::Claim;
  return snapshot.require(holders) ? "Users: <none>" : "Users: <unknown>";
}

void print_uses(const Snapshot& snapshot, const fleet::DeviceView& view, const plan::PodDeadlines& deadlines) {
  print_line(users_heading(snapshot, view));
  plan::EvictionCosts costs(snapshot.fleet, pods_in({&view, 1}));
  for (const fleet::DeviceUse& use : view.users) {
    print_line(fmt::format("  {}{}{}", name_of(use), use.is_admin_access() ? " (admin access)" : "",
                           use.pod && use.pod->meta.deleting ? " (terminating)" : ""));
    std::vector<Row> rows{
        use.claim ? Row{"Claim:", fmt::format("{}, request {}", use.claim->meta.name, use.allocation->request)}
                  : Row{"Request:", use.what},
        {"Owner:", owner_of(use)},
        {"Containers:", container_names(use, view.device)},
        {"Budget:", budgets_of(snapshot, use)}};
    if (const std::string cost = use.pod ? costs.of(*use.pod).text() : ""; !cost.empty())
      rows.push_back({"Eviction:", cost});
    if (const auto* deadline = find_in(deadlines, api::ObjectRef{use.ns(), use.pod_name}))
      rows.push_back({"Deadline:", deadline->text(snapshot.time())});
    print_table(rows, 4);
  }
}

void print_latest_history(const HistorySnapshot& read, const explain::CardRecord& card) {
  constexpr std::size_t most_entries = 5;
  if (card.id.empty()) return;
  if (read.missing_crds.contains(api::Kind::HealthReport))
    print_line(fmt::format("Faults: <unknown> ({})", no_crd_for(api::Kind::HealthReport)));
  if (read.missing_crds.contains(api::Kind::CardHistory))
    return print_line(fmt::format("History: <unknown> ({})", no_crd_for(api::Kind::CardHistory)));
  if (card.entries.empty())
    return print_line(read.snapshot.require(api::Kind::CardHistory) ? "History: <none>" : "History: <unknown>");
  const auto latest = card.entries.last(std::min(card.entries.size(), most_entries));
  print_section("History", history_rows(latest, read.snapshot.time(), {}));
  if (latest.size() < card.entries.size() || card.needs_replacement())
    print_line(fmt::format("  (for more, see: dray history {})", explain::card_target(card.id, card.node)));
}

void print_descriptions_json(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views, Format format) {
  json::object report;
  report["items"] = api::array_of(views, [&](const fleet::DeviceView& view) {
    json::object item = device_json(snapshot, view);
    const explain::CardRecord card = explain::record_of(snapshot.fleet, view.device);
    if (!card.is_blank()) item["history"] = card_record_json(card);
    return item;
  });
  print_report(snapshot, std::move(report), format);
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const DeviceFilter filter{.query = arguments.list.devices.query, .ns = global.ns};
  const Format format = arguments.list.style.format;
  DRAY_TRY(fleet::check(filter.query));
  const HistorySnapshot read = DRAY_TRY(read_with_histories(global, arguments.list.from, eviction_kinds));
  const Snapshot& snapshot = read.snapshot;
  const auto [views, outcome] = DRAY_TRY(select_devices(snapshot, filter));
  if (is_json_or_yaml(format)) {
    print_descriptions_json(snapshot, views, format);
  } else if (views.empty()) {
    print_note("No devices found.");
  } else if (format == Format::Name) {
    print_names(views);
  } else {
    const plan::PodDeadlines deadlines = plan::deadlines_in(snapshot.fleet, snapshot.time());
    for (const fleet::DeviceView& view : views) {
      if (&view != views.data()) print_line("");
      const explain::CardRecord card = explain::record_of(snapshot.fleet, view.device);
      print_identity(snapshot, view, card);
      if (view.device.published) print_entries(view.device);
      print_taints(view, snapshot.time());
      print_uses(snapshot, view, deadlines);
      print_latest_history(read, card);
    }
  }
  return outcome;
}

constexpr std::string_view examples = R"(
  dray describe GPU-20f3
  dray describe n1/gpu-3 -o yaml)";

}  // namespace

const Command definition{.name = "describe",
                         .summary = "Show a device's attributes, health, taints, users and latest history",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::describe_command
