// dray get --watch

#include "kube/watch.h"

#include <thread>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/device_rows.h"
#include "cli/documents.h"
#include "cli/selection.h"
#include "controller/mailbox.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

/// Prints each device once, and again whenever what is printed of it changes.
class Feed {
 public:
  explicit Feed(const Options& options) : options_(options) {
    if (options.headers && !is_document(options.format) && options.format != Format::Name)
      rows_.push_back(device_header(is_wide()));
  }

  void show(const Survey& survey, const std::vector<fleet::DeviceView>& views) {
    auto before = std::exchange(shown_, {});
    for (const fleet::DeviceView& view : views) {
      const auto earlier = before.extract(view.device.key);
      const bool is_wanted = options_.states.empty() || options_.states.contains(view.state);
      if (!is_wanted && !earlier) continue;
      Entry entry{view.device, fingerprint_of(survey, view)};
      if (!earlier || earlier.mapped().fingerprint != entry.fingerprint) add(survey, view);
      if (is_wanted) shown_.emplace(view.device.key, std::move(entry));
    }
    for (const auto& [key, entry] : before) {
      add(survey, {.device = {entry.identity},
                   .state = fleet::State::Unavailable,
                   .state_reason = "it is gone, or no longer selected"});
      if (!rows_.empty()) rows_.back()[state_column] = "Gone";
    }
    table_.print(std::exchange(rows_, {}));
  }

 private:
  struct Entry {
    api::DeviceIdentity identity;
    std::string fingerprint;
  };

  [[nodiscard]] bool is_wide() const { return options_.format == Format::Wide; }

  [[nodiscard]] std::string fingerprint_of(const Survey& survey, const fleet::DeviceView& view) const {
    return is_document(options_.format) ? device_document(survey, view, options_.format)
                                        : join(device_row(view, is_wide()), "\t", &Cell::text);
  }

  void add(const Survey& survey, const fleet::DeviceView& view) {
    if (is_document(options_.format)) {
      print_document(device_document(survey, view, options_.format));
    } else if (options_.format == Format::Name) {
      print_names({&view, 1});
    } else {
      rows_.push_back(device_row(view, is_wide()));
    }
  }

  const Options& options_;
  std::map<api::DeviceKey, Entry> shown_;
  std::vector<Row> rows_;
  Table table_;
};

/// Applies the updates among the messages, and keeps track of the kinds that are not up to date.
void receive(std::vector<controller::Message> messages, Survey& survey, std::set<api::Kind>& stalled) {
  std::vector<api::Update> updates;
  for (controller::Message& message : messages) {
    if (auto* update = std::get_if<api::Update>(&message)) updates.push_back(std::move(*update));
    const auto* health = std::get_if<kube::WatchHealth>(&message);
    if (!health) continue;
    const std::optional<Fault> fault = health->problem ? std::optional(health->problem->fault) : std::nullopt;
    if (fault && fault != Fault::NotServed && fault != Fault::Gone) {
      if (stalled.empty()) note("warning: what is shown may be out of date: " + health->problem->message);
      stalled.insert(health->kind);
    } else if (stalled.erase(health->kind) > 0 && stalled.empty()) {
      note("note: up to date again");
    }
  }
  survey.fleet.apply(std::move(updates));
}

}  // namespace

Result<> watch(const Options& options) {
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  Survey known = DRAY_TRY(cluster.glimpse({}));
  Feed feed(options);
  const Shown first = DRAY_TRY(select_fleet(known, options));
  feed.show(known, first.views);
  if (!first.outcome) warn(first.outcome.error().message);

  controller::Mailbox mailbox;
  const kube::WatchHandlers handlers{.on_update = [&](api::Update update) { mailbox.post(std::move(update)); },
                                     .on_health = [&](kube::WatchHealth health) { mailbox.post(std::move(health)); }};
  std::vector<std::jthread> watchers;
  for (const api::Kind kind : fleet_kinds) {
    const bool is_refused = known.provenance.refused.contains(kind);
    if (is_refused && !api::info(kind).namespaced) continue;
    watchers.emplace_back([&, kind, ns = is_refused ? known.ns : ""](const std::stop_token& stop) {
      kube::watch(cluster.client(), kind, handlers, {.ns = ns}, stop);
    });
  }
  std::set<api::Kind> stalled;
  while (!output_is_closed()) {
    const auto start = kube::Steady::now();
    auto messages = mailbox.collect(250ms, {});
    if (messages.empty()) continue;
    receive(std::move(messages), known, stalled);
    known.provenance.taken = kube::now();
    // A target that matched at the start may be absent for a while.
    feed.show(known, select_fleet(known, options).value_or(Shown{}).views);
    std::this_thread::sleep_until(start + 100ms);
  }
  for (std::jthread& watcher : watchers) watcher.request_stop();
  return {};
}

}  // namespace dray::cli
