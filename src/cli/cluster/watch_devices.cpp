#include "cli/cluster/watch_devices.h"

#include <thread>

#include "api/encoding/json.h"
#include "base/text.h"
#include "cli/cluster/cluster.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_table.h"
#include "cli/output/device_text.h"
#include "cli/output/document_printer.h"
#include "cli/output/json.h"
#include "fleet/view.h"
#include "kube/watch.h"
#include "os/clock.h"
#include "os/mailbox.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

using WatchMessage = std::variant<api::Update, kube::WatchHealth>;

/// Prints each device once, and again whenever what is printed of it changes.
class ChangePrinter {
 public:
  ChangePrinter(std::set<fleet::State> states, ListStyle style)
      : states_(std::move(states)), style_(style), table_(device_table(style)), documents_(style.format) {
    reserve_for_changes(table_);
  }

  void show(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views) {
    // Ages are counted up to a fixed time here, or a device would seem to change as time passes.
    const DeviceRows timeless_row_of(snapshot, style_, started_);
    auto before = std::exchange(shown_, {});
    std::vector<fleet::DeviceView> changed;
    for (const fleet::DeviceView& view : views) {
      const auto earlier = before.extract(view.device.key);
      const bool is_wanted = states_.empty() || states_.contains(view.state);
      if (!is_wanted && !earlier) continue;
      Entry entry{view.device, is_json_or_yaml(style_.format) ? api::to_compact_json(device_json(snapshot, view))
                                                              : join(timeless_row_of(view), "\t", &Cell::text)};
      if (!earlier || earlier.mapped().fingerprint != entry.fingerprint) changed.push_back(view);
      if (is_wanted) shown_.emplace(view.device.key, std::move(entry));
    }
    for (const auto& [key, entry] : before) {
      changed.push_back(
          {.device = {entry.identity}, .state = fleet::State::Unavailable, .state_reason = std::string(gone)});
    }
    print(snapshot, changed);
  }

 private:
  struct Entry {
    api::DeviceIdentity identity;
    std::string fingerprint;
  };

  static constexpr std::string_view gone = "it is gone, or no longer selected";

  void print(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views) {
    if (is_json_or_yaml(style_.format)) {
      const json::array items = api::array_of(views, [&](const auto& view) { return device_json(snapshot, view); });
      documents_.print_each({items.data(), items.size()});
    } else if (style_.format == Format::Name) {
      print_names(views);
    } else {
      const DeviceRows row_of(snapshot, style_, snapshot.time());
      std::vector<Row> rows;
      for (const fleet::DeviceView& view : views) {
        Row& row = rows.emplace_back(row_of(view));
        if (view.state_reason == gone) row[state_column] = "Gone";
      }
      table_.print(std::move(rows));
    }
  }

  /// Empty for any state.
  std::set<fleet::State> states_;
  ListStyle style_;
  Time started_ = os::now();
  std::map<api::DeviceKey, Entry> shown_;
  FittedTable table_;
  DocumentPrinter documents_;
};

/// Applies the updates among the messages, and keeps track of the kinds that are not up to date.
void apply_messages(std::vector<WatchMessage> messages, Snapshot& snapshot, std::set<api::Kind>& stale_kinds) {
  std::vector<api::Update> updates;
  for (WatchMessage& message : messages) {
    if (auto* update = std::get_if<api::Update>(&message)) updates.push_back(std::move(*update));
    const auto* health = std::get_if<kube::WatchHealth>(&message);
    if (!health) continue;
    const std::optional<Fault> fault = health->problem ? std::optional(health->problem->fault) : std::nullopt;
    if (fault && fault != Fault::NotServed && fault != Fault::Gone) {
      if (stale_kinds.empty()) print_note("warning: what is shown may be out of date: " + health->problem->message);
      stale_kinds.insert(health->kind);
    } else if (stale_kinds.contains(health->kind)) {
      stale_kinds.erase(health->kind);
      if (stale_kinds.empty()) print_note("note: up to date again");
    }
  }
  snapshot.fleet.apply(std::move(updates));
}

}  // namespace

Result<> watch_devices(const GlobalFlags& global, const DeviceFilter& filter, ListStyle style) {
  // The printer filters by state itself, since it must also show a device that leaves the wanted states.
  const DeviceFilter in_any_state{.query = filter.query, .ns = filter.ns};
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  Snapshot snapshot = DRAY_TRY(cluster.read_permitted({activity_kinds}));
  ChangePrinter printer(filter.states, style);
  const SelectedDevices first = DRAY_TRY(select_current_devices(snapshot, in_any_state));
  printer.show(snapshot, first.views);
  if (!first.outcome) warn(first.outcome.error().message);

  os::Mailbox<WatchMessage> mailbox;
  const kube::WatchHandlers handlers{.on_update = [&](api::Update update) { mailbox.post(std::move(update)); },
                                     .on_health = [&](kube::WatchHealth health) { mailbox.post(std::move(health)); }};
  std::vector<std::jthread> watchers;
  for (const api::Kind kind : activity_kinds) {
    const bool is_refused = snapshot.provenance.refused.contains(kind);
    if (is_refused && !api::info(kind).namespaced) continue;
    watchers.emplace_back([&, kind, ns = is_refused ? snapshot.ns : ""](const std::stop_token& stop) {
      kube::watch(cluster.client(), kind, handlers, {.ns = ns, .keep = fleet::is_relevant}, stop);
    });
  }
  std::set<api::Kind> stale_kinds;
  while (!output_is_closed()) {
    const auto start = os::Steady::now();
    auto messages = mailbox.collect(250ms, {});
    if (messages.empty()) continue;
    apply_messages(std::move(messages), snapshot, stale_kinds);
    snapshot.provenance.taken = os::now();
    // A target that matched at the start may be absent for a while.
    printer.show(snapshot, select_current_devices(snapshot, in_any_state).value_or(SelectedDevices{}).views);
    std::this_thread::sleep_until(start + 100ms);
  }
  for (std::jthread& watcher : watchers) watcher.request_stop();
  return {};
}

}  // namespace dray::cli
