#include "cli/input/selection.h"

#include <algorithm>
#include <ranges>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "cli/output/device_plugin_notes.h"
#include "cli/output/idle_output.h"
#include "fleet/patching.h"
#include "fleet/plugin_reports.h"
#include "fleet/target_lookup.h"

namespace dray::cli {

namespace {

/// Fails if the query selects by a kind that the server refused to list.
Result<> check_visible(const Snapshot& snapshot, const fleet::Query& query) {
  if (query.node_labels) DRAY_TRY(snapshot.require(api::Kind::Node));
  return query.device_class.empty() ? Result<>() : snapshot.require(api::Kind::DeviceClass);
}

fleet::Query in_own_namespace(const Snapshot& snapshot, fleet::Query query) {
  for (std::string& target : query.targets) target = fleet::with_namespace(snapshot.fleet, target, snapshot.ns);
  return query;
}

/// Keeps the views that are wanted, and warns of the devices and taints that they leave out.
class ViewCollector {
 public:
  ViewCollector(const Snapshot& snapshot, const DeviceFilter& filter, bool hides_unlisted)
      : snapshot_(snapshot),
        viewer_(snapshot.fleet, snapshot.provenance, snapshot.time()),
        filter_(filter),
        hides_unlisted_(hides_unlisted) {}

  void add(const fleet::Device& device) {
    fleet::DeviceView view = viewer_.view_of(device);
    if (device.patching && !fleet::patches_in_force(snapshot_.fleet.pools().at(device.key.pool), device)) {
      for (const std::string& patch : device.patching->applied) not_in_force_.insert("ResourceSlicePatch/" + patch);
    }
    for (const fleet::AppliedTaint& applied : view.taints) {
      if (!applied.in_force) not_in_force_.insert(applied.source.text());
    }
    for (const api::DeviceTaint* taint : view.dormant) {
      if (taint->spec.applies_at(snapshot_.time())) held_back_.insert("DeviceTaint/" + taint->meta.name);
    }
    warn_if_offered_twice(snapshot_, device);
    if (std::string why = fleet::why_stale(snapshot_.fleet, device); !why.empty())
      stale_.emplace(device.node, std::move(why));
    const bool is_wanted = filter_.states.empty() || filter_.states.contains(view.state);
    const bool is_missing = !device.published && !fleet::is_unlisted_while_in_use(snapshot_.fleet, device);
    if (hides_unlisted_ && is_missing && std::ranges::none_of(view.taints, &fleet::AppliedTaint::request)) {
      ++unlisted_;
    } else if (is_wanted) {
      std::erase_if(view.users, [&](const fleet::DeviceUse& use) { return filter_.ns && filter_.ns != use.ns(); });
      views.push_back(std::move(view));
    } else if (view.state == fleet::State::Unknown) {
      ++unknown_;
    }
  }

  void warn_of_gaps() const {
    if (!not_in_force_.empty()) {
      warn(fmt::format("shown, but not in force for the scheduler: {} (see: kubectl get dray)",
                       join_some({not_in_force_.begin(), not_in_force_.end()}, ", ", 5)));
    }
    if (!held_back_.empty()) {
      warn(fmt::format("some devices are still in service, since the safety limit holds back {} (see: dray doctor)",
                       join_some({held_back_.begin(), held_back_.end()}, ", ", 5)));
    }
    if (!stale_.empty()) {
      warn(fmt::format("the report of node {} is stale, since {}{} (see: dray doctor)", stale_.begin()->first,
                       stale_.begin()->second,
                       stale_.size() > 1 ? fmt::format("; so are those of {} more", stale_.size() - 1) : ""));
    }
    if (unlisted_ > 0)
      print_note_once(
          fmt::format("note: not shown: {} that no current ResourceSlice lists", counted(unlisted_, "device")));
    if (unknown_ > 0)
      warn(fmt::format("not shown: {} whose state is Unknown (see: dray get --state Unknown)",
                       counted(unknown_, "device")));
  }

  std::vector<fleet::DeviceView> views;

 private:
  const Snapshot& snapshot_;
  fleet::Viewer viewer_;
  const DeviceFilter& filter_;
  bool hides_unlisted_;
  std::set<std::string> not_in_force_;
  std::set<std::string> held_back_;
  /// By node: why its PluginReport is stale.
  api::Named<std::string> stale_;
  std::size_t unlisted_ = 0;
  std::size_t unknown_ = 0;
};

void keep_idle(const Snapshot& snapshot, Duration idle_for, std::vector<fleet::DeviceView>& views) {
  std::erase_if(views, [](const fleet::DeviceView& view) { return view.users.empty(); });
  note_unknown_activity(views);
  note_idle_delay(snapshot, idle_for);
  std::erase_if(views,
                [&](const fleet::DeviceView& view) { return !view.activity.is_idle_for(idle_for, snapshot.time()); });
}

Result<SelectedDevices> collect_views(const Snapshot& snapshot, const DeviceFilter& filter, bool hides_unlisted) {
  fleet::Query query = in_own_namespace(snapshot, filter.query);
  query.all = query.targets.empty();
  const Result<> sees_slices = snapshot.require(api::Kind::Slice);
  if (snapshot.fleet.pools().empty()) DRAY_TRY(sees_slices);
  warn_if_partial(snapshot.provenance);
  if (filter.ns) warn_if_misspelt_namespace(snapshot, *filter.ns);
  DRAY_TRY(check_visible(snapshot, query));
  const fleet::Matches matches = DRAY_TRY(fleet::match(snapshot.fleet, query));
  ViewCollector collector(snapshot, filter, hides_unlisted && sees_slices);
  collector.views.reserve(matches.devices.size());
  for (const fleet::Device* device : matches.devices) collector.add(*device);
  collector.warn_of_gaps();
  if (filter.idle_for) keep_idle(snapshot, *filter.idle_for, collector.views);
  note_filtered_plugin_nodes(snapshot, query);
  return SelectedDevices{std::move(collector.views),
                         sees_slices ? check_evaluated(matches.errors)
                                     : within("only the devices of your own claims are shown", sees_slices)};
}

}  // namespace

void warn_if_misspelt_namespace(const Snapshot& snapshot, const std::string& ns) {
  Vocabulary seen;
  for (const api::ObjectRef& claim : snapshot.fleet.claims() | std::views::keys) seen.insert(claim.ns);
  for (const api::ObjectRef& pod : snapshot.fleet.pods() | std::views::keys) seen.insert(pod.ns);
  for (const api::ObjectRef& job : snapshot.fleet.jobs() | std::views::keys) seen.insert(job.ns);
  for (const api::ObjectRef& each : snapshot.fleet.deployments() | std::views::keys) seen.insert(each.ns);
  for (const api::ObjectRef& each : snapshot.fleet.stateful_sets() | std::views::keys) seen.insert(each.ns);
  if (seen.contains(ns)) return;
  if (const std::string hint = suggestion(ns, seen); !hint.empty())
    warn(fmt::format("dray sees no pod or claim that asks for a device in namespace \"{}\"{}", ns, hint));
}

Result<fleet::Resolution> resolve(const Snapshot& snapshot, const fleet::Query& query) {
  DRAY_TRY(check_visible(snapshot, query));
  return fleet::resolve(snapshot.fleet, in_own_namespace(snapshot, query));
}

Result<> check_evaluated(const std::vector<std::string>& errors) {
  if (errors.empty()) return {};
  return fail(Fault::Rejected, "the selector fails on {}{}:\n  {}", counted(errors.size(), "device"),
              errors.front().contains("no such key") ? "; guard it with has(), or narrow it with --driver" : "",
              join_some(errors, "\n  ", 10));
}

Result<SelectedDevices> select_devices(const Snapshot& snapshot, const DeviceFilter& filter) {
  return collect_views(snapshot, filter, false);
}

Result<SelectedDevices> select_current_devices(const Snapshot& snapshot, const DeviceFilter& filter) {
  return collect_views(snapshot, filter, filter.query.targets.empty());
}

Result<fleet::Resolution> resolve_for_tainting(Snapshot& snapshot, fleet::Query query) {
  DRAY_TRY(snapshot.require(api::Kind::DeviceTaint));
  query.whole_cards = true;
  for (const api::DeviceSelector& selector : DRAY_TRY(resolve(snapshot, query)).selectors) {
    for (const std::string& id : selector.ids) snapshot.fleet.recall(id);
  }
  return resolve(snapshot, query);
}

std::size_t count_hidden_users(const Snapshot& snapshot, const fleet::DeviceView& view) {
  // No pod holds such a device, and it may have left the fleet, as when a watch says that it has gone.
  if (view.state == fleet::State::Unavailable) return 0;
  const std::size_t all = fleet::uses_of(snapshot.fleet, view.device).size();
  return all - std::min(all, view.users.size());
}

std::set<const api::Pod*> pods_in(std::span<const fleet::DeviceView> views) {
  std::set<const api::Pod*> pods;
  for (const fleet::DeviceView& view : views) {
    for (const fleet::DeviceUse& use : view.users) pods.insert(use.pod);
  }
  pods.erase(nullptr);
  return pods;
}

}  // namespace dray::cli
