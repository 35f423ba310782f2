#include "cli/cluster/watch_devices.h"

#include <thread>

#include "base/text.h"
#include "cli/cluster/cluster.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_table.h"
#include "cli/output/device_text.h"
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
  ChangePrinter(std::set<fleet::State> states, ListStyle style) : states_(std::move(states)), format_(style.format) {
    if (!style.no_headers && !is_json_or_yaml(format_) && format_ != Format::Name)
      rows_.push_back(device_header(is_wide()));
  }

  void show(const Snapshot& snapshot, const std::vector<fleet::DeviceView>& views) {
    auto before = std::exchange(shown_, {});
    for (const fleet::DeviceView& view : views) {
      const auto earlier = before.extract(view.device.key);
      const bool is_wanted = states_.empty() || states_.contains(view.state);
      if (!is_wanted && !earlier) continue;
      Entry entry{view.device, fingerprint_of(snapshot, view)};
      if (!earlier || earlier.mapped().fingerprint != entry.fingerprint) add(snapshot, view);
      if (is_wanted) shown_.emplace(view.device.key, std::move(entry));
    }
    for (const auto& [key, entry] : before) {
      add(snapshot, {.device = {entry.identity},
                     .state = fleet::State::Unavailable,
                     .state_reason = "it is gone, or no longer selected"});
      if (!rows_.empty()) rows_.back()[state_column] = "Gone";
    }
    table_.print(rows_);
    rows_.clear();
  }

 private:
  struct Entry {
    api::DeviceIdentity identity;
    std::string fingerprint;
  };

  [[nodiscard]] bool is_wide() const { return format_ == Format::Wide; }

  [[nodiscard]] std::string fingerprint_of(const Snapshot& snapshot, const fleet::DeviceView& view) const {
    return is_json_or_yaml(format_) ? device_document(snapshot, view, format_)
                                    : join(device_row(view, is_wide()), "\t", &Cell::text);
  }

  void add(const Snapshot& snapshot, const fleet::DeviceView& view) {
    if (is_json_or_yaml(format_)) {
      print_document(device_document(snapshot, view, format_));
    } else if (format_ == Format::Name) {
      print_names({&view, 1});
    } else {
      rows_.push_back(device_row(view, is_wide()));
    }
  }

  /// Empty for any state.
  std::set<fleet::State> states_;
  Format format_;
  std::map<api::DeviceKey, Entry> shown_;
  std::vector<Row> rows_;
  Table table_;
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
  Snapshot snapshot = DRAY_TRY(cluster.read_permitted({}));
  ChangePrinter printer(filter.states, style);
  const SelectedDevices first = DRAY_TRY(select_current_devices(snapshot, in_any_state));
  printer.show(snapshot, first.views);
  if (!first.outcome) warn(first.outcome.error().message);

  os::Mailbox<WatchMessage> mailbox;
  const kube::WatchHandlers handlers{.on_update = [&](api::Update update) { mailbox.post(std::move(update)); },
                                     .on_health = [&](kube::WatchHealth health) { mailbox.post(std::move(health)); }};
  std::vector<std::jthread> watchers;
  for (const api::Kind kind : fleet_kinds) {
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
