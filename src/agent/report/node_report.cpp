#include "agent/report/node_report.h"

#include "api/codec/codec.h"
#include "base/lookup.h"
#include "base/text.h"
#include "gpu/plugin_devices.h"
#include "telemetry/log.h"
#include "vendors/vendors.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using kubelet::DeviceIds;

/// How long a resource must be without devices before they count as unhealthy, and not as those of a plugin that
/// restarts.
constexpr Duration plugin_restart_time = 5s;
/// How long the status may wait for an exchange of lists to end.
constexpr Duration longest_exchange = 2s;

constexpr telemetry::Gauge withheld_gauge{"dray_plugin_withheld_devices",
                                          "The devices that kubelet has accepted as unhealthy because of a cordon."};
constexpr telemetry::Counter slipped_counter{"dray_plugin_slipped_pods_total",
                                             "Pods that kubelet has given a device although it was withheld."};

std::string encode_report(const std::string& node, const api::PluginReportSpec& spec,
                          const api::PluginReportStatus& status) {
  json::object out{{"spec", api::spec_json(spec)}, {"status", api::status_json(status)}};
  out["metadata"].emplace_object()["name"] = node;
  return api::to_compact_json(out);
}

/// The UIDs of the pods that have the device now, and did not when it was last known to be out of service.
std::set<std::string> pods_that_slipped(const api::PluginDevice& device, std::span<const api::PluginDevice> earlier) {
  const api::PluginDevice* before = gpu::find_plugin_device(earlier, device.resource, device.id);
  std::set<std::string> uids;
  if (!before || before->is_offered()) return uids;
  for (const api::PluginHolder& holder : device.holders) {
    if (!find_by(before->holders, holder.pod_uid, &api::PluginHolder::pod_uid)) uids.insert(holder.pod_uid);
  }
  return uids;
}

std::vector<api::PluginHolder> holders_of(const api::PluginDevice& device, const kubelet::Checkpoint& checkpoint) {
  const auto* held = find_in(checkpoint.holders, device.resource);
  const auto* holders = held ? find_in(*held, device.id) : nullptr;
  return holders ? std::vector(holders->begin(), holders->end()) : std::vector<api::PluginHolder>{};
}

bool is_withheld(const api::PluginDevice& device, const kubelet::Checkpoint& checkpoint, const PluginsView& view,
                 std::span<const api::PluginDevice> earlier) {
  const TakenResource* taken = find_in(view.taken, device.resource);
  if (!taken) return false;
  // No new pod can get a spared device, so a kubelet restart does not make its cordon lapse.
  if (taken->spared.contains(device.id)) {
    const api::PluginDevice* before = gpu::find_plugin_device(earlier, device.resource, device.id);
    return before && before->withheld;
  }
  const DeviceIds* accepted = find_in(checkpoint.healthy, device.resource);
  return taken->held_back.contains(device.id) && accepted && !accepted->contains(device.id);
}

bool has_accelerators(const api::Entries<Quantity>& capacity) {
  return std::ranges::any_of(
      capacity, [](const auto& entry) { return vendors::lists_accelerators(entry.first) && entry.second.nanos() > 0; });
}

}  // namespace

NodeReport::NodeReport(const Options& options, SharedState& shared)
    : options_(options),
      shared_(shared),
      file_(options.state_dir / "report.json",
            {shared, "report-file", "a new agent will know what to withhold only from the API server"}) {
  if (const auto saved = api::read_json(os::read_file(file_.path()).value_or(""), api::read_plugin_report)) {
    was_file_missing_ = false;
    spec_ = saved->spec;
    status_ = published_ = saved->status;
  }
  file_.assume_stored(encode_report(options_.node, spec_, published_));
}

bool NodeReport::follow_stored_report() {
  const auto stored = shared_.stored_report.get();
  const std::optional<api::PluginReport>& report = *stored;
  if (stored == stored_ || !report) return false;
  if (!stored_ && was_file_missing_ && !report->status.devices.empty()) status_ = published_ = report->status;
  stored_ = stored;
  if (report->meta.uid != meta_.uid) status_.observed_generation = report->status.observed_generation;
  meta_ = report->meta;
  spec_ = report->spec;
  save();
  return true;
}

void NodeReport::clear_spec() {
  spec_ = {};
  save();
}

DeviceIds NodeReport::devices_of(const std::string& resource) const {
  DeviceIds ids;
  for (const api::PluginDevice& device : status_.devices) {
    if (device.resource == resource) ids.insert(device.id);
  }
  return ids;
}

DeviceIds NodeReport::to_withhold(const std::string& resource, DeviceIds devices) const {
  const bool may_withhold =
      options_.uses_kubernetes && options_.withholds_cards && vendors::lists_accelerators(resource);
  if (!may_withhold || spec_.withhold.empty()) return {};
  const auto cards = shared_.cards.get();
  std::erase_if(devices, [&](const std::string& id) {
    return !gpu::may_belong_to(gpu::identify_plugin_device(resource, id, *cards, status_.devices), spec_.withhold,
                               status_.devices);
  });
  return devices;
}

api::Named<DeviceIds> NodeReport::healthy_devices(const kubelet::Checkpoint& checkpoint, const PluginsView& view) {
  const auto now = os::Steady::now();
  api::Named<DeviceIds> healthy = checkpoint.healthy;
  api::Named<os::Steady::time_point> empty_since;
  for (auto& [resource, ids] : healthy) {
    // Kubelet does not write its checkpoint when a plugin dies.
    const bool is_empty = ids.empty() || (view.served && !view.served->contains(resource));
    if (!is_empty || view.taken.contains(resource)) continue;
    empty_since[resource] = empty_since_.contains(resource) ? empty_since_.at(resource) : now;
    ids.clear();
    if (!view.is_kubelet_new && now >= empty_since[resource] + plugin_restart_time) continue;
    for (const api::PluginDevice& device : status_.devices) {
      if (device.resource == resource && device.healthy) ids.insert(device.id);
    }
  }
  empty_since_ = std::move(empty_since);
  for (const auto& [resource, taken] : view.taken) healthy[resource] = taken.healthy;
  // Kubelet forgets a resource five minutes after a repair has paused its plugin. If the report forgot the cards too,
  // nothing would order the bad one withheld by the time the plugin returns.
  if (shared_.is_node_awaited || *shared_.driver_work.get() == plan::DriverWork::Repairing) {
    for (const api::PluginDevice& device : status_.devices) healthy.try_emplace(device.resource);
  }
  return healthy;
}

void NodeReport::update(const Result<kubelet::Checkpoint>& checkpoint, const PluginsView& view) {
  const auto capacity = shared_.capacity.get();
  if (checkpoint) {
    gpu::update_plugin_devices(status_, healthy_devices(*checkpoint, view), *capacity, *shared_.cards.get());
    for (api::PluginDevice& device : status_.devices) {
      device.holders = holders_of(device, *checkpoint);
      device.withheld = is_withheld(device, *checkpoint, view, published_.devices);
    }
  }
  status_.agent_pod = options_.pod;
  status_.agent_pod_uid = options_.pod_uid;
  status_.stopped_at.reset();
  status_.cannot_withhold =
      view.cannot_withhold.empty() ? gpu::why_cards_are_unclear(status_.devices) : view.cannot_withhold;
  if (view.progress == Progress::Done) status_.observed_generation = meta_.generation;

  const auto now = os::Steady::now();
  exchanging_since_ =
      view.progress == Progress::Exchanging ? std::optional(exchanging_since_.value_or(now)) : std::nullopt;
  if (exchanging_since_ && now < *exchanging_since_ + longest_exchange) return;
  report_changes();
  published_ = status_;
  const bool is_needed = !status_.devices.empty() || (!checkpoint && has_accelerators(*capacity));
  if (is_needed || !was_file_missing_ || !meta_.uid.empty()) save();
  shared_.wanted_report.set(WantedReport{meta_.uid, status_, is_needed});
}

void NodeReport::report_changes() const {
  const auto pods = shared_.pods.get();
  std::map<telemetry::Labels, double> withheld;
  std::set<std::string> slipped;
  for (const api::PluginDevice& device : status_.devices) {
    const telemetry::Labels labels{{"resource", device.resource}};
    withheld[labels] += device.withheld ? 1 : 0;
    shared_.metrics.add(slipped_counter, labels, 0);
    if (!options_.withholds_cards || !gpu::may_belong_to(device, spec_.withhold, status_.devices)) continue;
    for (const std::string& uid : pods_that_slipped(device, published_.devices)) {
      const api::ObjectRef* pod = *pods ? find_in(**pods, uid) : nullptr;
      log::warn("{}: pod {} has got device {} although card {} is cordoned; to evict it, run: dray drain {}",
                device.resource, pod ? pod->text() : "with UID " + uid, device.id, device.card, device.card);
      if (!slipped.contains(uid)) shared_.metrics.add(slipped_counter, labels);
      slipped.insert(uid);
    }
  }
  shared_.metrics.replace(withheld_gauge, withheld);

  const auto withheld_ids = [](const api::PluginReportStatus& status) {
    std::vector<std::string> ids;
    for (const api::PluginDevice& device : status.devices) {
      if (device.withheld) ids.push_back(device.id);
    }
    return ids;
  };
  if (const auto ids = withheld_ids(status_); ids != withheld_ids(published_))
    log::info("withholding {}", ids.empty() ? "no device" : join_some(ids, ", ", 8));
}

void NodeReport::save() { file_.store(encode_report(options_.node, spec_, published_)); }

}  // namespace dray::agent
