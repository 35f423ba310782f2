#include "plan/recovery/watchdog.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/view.h"
#include "plan/node/driver_work.h"
#include "plan/recovery/driver_taints.h"
#include "plan/recovery/inventory.h"
#include "plan/recovery/pool_event.h"

namespace dray::plan {
namespace {

using namespace std::chrono_literals;
using api::PoolRecord;
using api::PoolState;

/// The reason why slices are missing can change without the node or its slices changing, so the watchdog polls.
constexpr Duration recheck_interval = 5s;
/// How long a new plugin pod may take to pull its image and wait for the kernel's driver.
constexpr Duration time_to_start = 15min;
/// Kubernetes' library for DRA drivers publishes 30 s after it has seen a slice of its pool change.
constexpr Duration time_to_wake = 45s;
constexpr Duration first_backoff = 2min;
constexpr Duration longest_backoff = 1h;
/// Once a pool has lasted this long since its repair, its back-off starts again from the first step.
constexpr Duration repairs_forgotten_after = 2 * longest_backoff;

std::size_t published_in(const fleet::Pool& pool) {
  return static_cast<std::size_t>(
      std::ranges::count_if(pool.devices, [](const fleet::Device& device) { return device.published != nullptr; }));
}

std::string device_class_for(const fleet::Fleet& fleet, const std::string& driver) {
  const auto names_it = [&](const api::CelSelector& selector) { return selector.expression.contains(driver); };
  for (const auto& [name, device_class] : fleet.classes()) {
    if (name == driver || std::ranges::any_of(device_class.selectors, names_it)) return name;
  }
  return "";
}

bool publishes_anywhere(const fleet::Fleet& fleet, const std::string& driver) {
  for (auto entry = fleet.pools().lower_bound({driver, ""});
       entry != fleet.pools().end() && entry->first.driver == driver; ++entry) {
    if (!entry->second.current.empty()) return true;
  }
  return false;
}

bool is_due_for_repair(const PoolRecord& record, Time now) {
  if (!record.repaired_at || record.repairs == 0) return true;
  const Duration backoff = first_backoff * (1U << std::min<std::size_t>(record.repairs - 1, 8));
  return now >= *record.repaired_at + std::min(backoff, longest_backoff);
}

api::Meta wake_slice_meta(const api::PoolKey& pool) { return api::managed_meta("dray-wake-" + pool.name, pool.text()); }

/// It has the lowest generation and is one of two, so that it hides none of the driver's slices and completes no pool.
api::Slice wake_slice_of(const api::PoolKey& pool, const api::Node& node) {
  api::Slice slice{.meta = wake_slice_meta(pool), .spec = {.pool = pool, .slice_count = 2, .node = node.meta.name}};
  slice.meta.owners = {{.api_version = "v1", .kind = "Node", .name = node.meta.name, .uid = node.meta.uid}};
  return slice;
}

class WatchdogPlanner {
 public:
  WatchdogPlanner(const fleet::Fleet& fleet, const api::Node& node, const WatchdogSettings& settings, FleetLimit limit,
                  Time now)
      : fleet_(fleet), node_(node), settings_(settings), limit_(limit), now_(whole_seconds(now)) {}

  WatchdogPlan plan(const api::Inventory* stored) && {
    // A new node with the name of a removed one starts with no history.
    const bool belongs_to_node = stored && find_by(stored->meta.owners, node_.meta.uid, &api::Owner::uid);
    std::vector<PoolRecord> records = belongs_to_node ? stored->pools : std::vector<PoolRecord>{};
    add_new_pools(records);
    std::erase_if(records, [&](const PoolRecord& record) { return is_uninstalled(record); });
    for (PoolRecord& record : records) update(record);
    for (PoolRecord& record : records) repair(record, records);

    if (records.empty()) {
      if (stored) plan_.writes = {api::Remove{api::Kind::Inventory, stored->meta}};
    } else if (!belongs_to_node || records != stored->pools) {
      api::Meta meta = stored ? stored->meta : api::Meta{.name = node_.meta.name};
      meta.labels[api::keys::managed_by] = "dray";
      meta.owners = {{.api_version = "v1", .kind = "Node", .name = node_.meta.name, .uid = node_.meta.uid}};
      plan_.writes.insert(plan_.writes.begin(), api::Put{api::Inventory{std::move(meta), std::move(records)}});
    }
    std::ranges::move(wake_writes_, std::back_inserter(plan_.writes));
    return std::move(plan_);
  }

 private:
  void add_new_pools(std::vector<PoolRecord>& records) const {
    for (const fleet::Pool* pool : fleet_.pools_of(node_.meta.name)) {
      if (pool->current.empty() || find_by(records, pool->key, &PoolRecord::pool)) continue;
      // Some drivers publish an empty pool on every node that lacks their hardware.
      if (published_in(*pool) == 0 && !settings_.plugins.contains(pool->key.driver)) continue;
      std::erase_if(records, [&](const PoolRecord& renamed) {
        return renamed.pool.driver == pool->key.driver && observed_state_of(fleet_, renamed.pool) == PoolState::Missing;
      });
      records.push_back({.pool = pool->key, .devices = published_in(*pool)});
    }
  }

  [[nodiscard]] const api::Pod* plugin_of(const std::string& driver) const {
    return settings_.plugin_on(fleet_, node_.meta.name, driver);
  }

  [[nodiscard]] bool is_uninstalled(const PoolRecord& record) const {
    const std::string& driver = record.pool.driver;
    if (observed_state_of(fleet_, record.pool) != PoolState::Missing || plugin_of(driver)) return false;
    if (driver_work_on(node_) != DriverWork::None) return false;
    if (!record.daemon_set.name.empty()) {
      const api::DaemonSet* daemon_set = find_in(fleet_.daemon_sets(), record.daemon_set);
      return !daemon_set || daemon_set->meta.deleting || !daemon_set->placement.admits(node_.meta);
    }
    return !record.device_class.empty() && device_class_for(fleet_, driver).empty() &&
           !publishes_anywhere(fleet_, driver);
  }

  [[nodiscard]] PoolState state_of(const PoolRecord& record) const {
    const PoolState observed = observed_state_of(fleet_, record.pool);
    if (observed == PoolState::Present) return observed;
    const api::Pod* plugin = plugin_of(record.pool.driver);
    const bool is_starting =
        plugin && plugin->phase == api::Phase::Pending && now_ < plugin->meta.created.value_or(Time()) + time_to_start;
    if (driver_work_on(node_) != DriverWork::None || (is_starting && !api::is_loss(record.state)))
      return PoolState::Upgrading;
    if (!node_.ready || node_.meta.deleting) return PoolState::NodeNotReady;
    return api::is_loss(record.state) || now_ >= record.since.value_or(now_) + settings_.grace ? observed
                                                                                               : PoolState::Gap;
  }

  void update(PoolRecord& record) {
    const PoolState before = record.state;
    record.state = state_of(record);
    const bool is_counting = record.state == PoolState::Gap || api::is_loss(record.state);
    record.since = is_counting ? record.since.value_or(now_) : std::optional<Time>();
    const api::Pod* plugin = plugin_of(record.pool.driver);
    if (const auto daemon_set = plugin ? api::daemon_set_of(*plugin) : std::nullopt) record.daemon_set = *daemon_set;
    if (const fleet::Pool* pool = find_in(fleet_.pools(), record.pool)) update_card_records(record, *pool);
    if (!api::is_loss(record.state)) {
      record.repair_blocked.clear();
      record.woken_at.reset();
    }
    if (const api::Slice* done = fleet_.slice_named(wake_slice_meta(record.pool).name))
      wake_writes_.emplace_back(api::Remove{api::Kind::Slice, done->meta});

    if (record.state == PoolState::Present) {
      record.devices = published_in(fleet_.pools().at(record.pool));
      if (record.device_class.empty()) record.device_class = device_class_for(fleet_, record.pool.driver);
      if (api::is_loss(before))
        add_event(record, "PoolRestored", "it is back, with " + counted(record.devices, "device"));
      return;
    }
    keep_earliest(plan_.revisit, now_ + recheck_interval);
    if (record.state == PoolState::Gap) keep_earliest(plan_.revisit, record.since.value_or(now_) + settings_.grace);
    if (api::is_loss(record.state) && !api::is_loss(before)) add_event(record, "PoolLost", describe_loss(record));
  }

  void repair(PoolRecord& record, const std::vector<PoolRecord>& records) {
    const api::Pod* found = api::is_loss(record.state) ? plugin_of(record.pool.driver) : nullptr;
    if (!found || !settings_.may_repair(record.pool.driver)) return;
    const api::Pod& plugin = *found;
    // Kubelet restarts a plugin that is not ready, and a plugin that has just become ready needs time to publish.
    const bool is_settled =
        plugin.ready && !plugin.meta.deleting && plugin.ready_since.value_or(Time()) + settings_.grace <= now_;
    if (!is_settled) return;
    if (settings_.restores_slices && !record.woken_at) return wake(record);
    if (record.woken_at && now_ < *record.woken_at + time_to_wake) return;
    if (limit_ == FleetLimit::Reached || !is_due_for_repair(record, now_)) return;
    // One pod may serve several drivers. A plan restarts at most one pod.
    if (!plan_.writes.empty() && api::target_of(plan_.writes.back()).ref != plugin.meta.ref()) return;
    const DriverTaintPlan kept = keep_driver_taints(record, taints_held_by(plugin, record.pool.driver, records));
    if (kept.must_wait) return;
    const bool is_repeat = record.repaired_at && now_ < *record.repaired_at + repairs_forgotten_after;
    record.repairs = is_repeat ? record.repairs + 1 : 1;
    record.repaired_at = now_;
    if (!plan_.repairs) plan_.writes.emplace_back(api::Remove{api::Kind::Pod, plugin.meta});
    plan_.repairs = true;
    add_event(record, "PluginRestarted",
              fmt::format("restarted pod {} to get it back (attempt {})", plugin.meta.ref().text(), record.repairs));
  }

  void wake(PoolRecord& record) {
    record.woken_at = now_;
    wake_writes_.emplace_back(api::Put{wake_slice_of(record.pool, node_)});
    add_event(record, "DriverWoken", "created and deleted an empty slice, to prompt its driver to publish again");
  }

  /// The driver taints that a restart of this pod would lose. The pod may serve other drivers too, whose pools need not
  /// be lost. A driver whose pods are not known is taken to share the pod if it has the same vendor.
  [[nodiscard]] std::vector<TaintsToKeep> taints_held_by(const api::Pod& plugin, const std::string& driver,
                                                         const std::vector<PoolRecord>& records) const {
    std::vector<TaintsToKeep> taints;
    for (const PoolRecord& record : records) {
      const api::Pod* its_plugin = plugin_of(record.pool.driver);
      if (its_plugin ? its_plugin == &plugin : api::vendor_of(record.pool.driver) == api::vendor_of(driver))
        taints.push_back({record.pool, record.driver_taints});
    }
    return taints;
  }

  DriverTaintPlan keep_driver_taints(PoolRecord& record, const std::vector<TaintsToKeep>& taints) {
    DriverTaintPlan kept = plan_driver_taints(fleet_, node_.meta.name, taints, "the slice watchdog", now_);
    for (const api::DeviceTaint& taint : kept.missing) {
      plan_.writes.emplace_back(api::Put{taint});
      add_event(record, "DriverTaintKept",
                fmt::format("kept the driver's taint {} as DeviceTaint {}, since a restart of its plugin would lift it",
                            taint.spec.taint.text(), taint.meta.name));
    }
    if (!kept.obstacle.empty() && kept.obstacle != record.repair_blocked)
      add_event(record, "RepairBlocked", "its plugin is not restarted: " + kept.obstacle);
    record.repair_blocked = kept.obstacle;
    return kept;
  }

  void add_event(const PoolRecord& record, std::string reason, const std::string& message) {
    api::Event& event = plan_.events.emplace_back(pool_event(node_, std::move(reason), record.pool, message, now_));
    event.warning = record.state != PoolState::Present;
  }

  const fleet::Fleet& fleet_;
  const api::Node& node_;
  const WatchdogSettings& settings_;
  FleetLimit limit_;
  Time now_;
  WatchdogPlan plan_;
  std::vector<api::Write> wake_writes_;
};

}  // namespace

bool PluginPods::includes(const api::Pod& pod) const {
  const auto fits = [&](const api::LabelSelector& selector) { return api::matches(selector, pod.meta.labels); };
  return api::daemon_set_of(pod) && std::ranges::any_of(selectors, fits);
}

api::Named<PluginPods> known_plugins() {
  // The first two start with the chart's name, which changed when the driver moved to kubernetes-sigs. The third is
  // gpu-operator's.
  const PluginPods nvidia{.selectors = {{{.key = "nvidia-dra-driver-gpu-component", .values = {"kubelet-plugin"}}},
                                        {{.key = "dra-driver-nvidia-gpu-component", .values = {"kubelet-plugin"}}},
                                        {{.key = "app", .values = {"nvidia-dra-driver-kubelet-plugin"}}}}};
  return {{"gpu.nvidia.com", nvidia}, {"compute-domain.nvidia.com", nvidia}};
}

bool WatchdogSettings::may_repair(const std::string& driver) const {
  const PluginPods* plugin = find_in(plugins, driver);
  return plugin && plugin->may_restart;
}

const api::Pod* WatchdogSettings::plugin_on(const fleet::Fleet& fleet, const std::string& node,
                                            const std::string& driver) const {
  const PluginPods* plugin = find_in(plugins, driver);
  if (!plugin) return nullptr;
  const api::Pod* newest = nullptr;
  for (const api::Pod* pod : fleet.pods_on(node)) {
    if (plugin->includes(*pod) && (!newest || pod->meta.created > newest->meta.created)) newest = pod;
  }
  return newest;
}

Result<> WatchdogSettings::allow_repair(std::string_view text) {
  const auto equals = text.find('=');
  const std::string driver = to_lower(trim(text.substr(0, equals)));
  if (driver.empty()) return fail(Fault::BadInput, "\"{}\" names no driver", text);
  if (equals != std::string_view::npos) {
    const api::LabelSelector selector = DRAY_TRY(api::parse_label_selector(text.substr(equals + 1)));
    if (!find_by(selector, api::LabelRequirement::Operator::In, &api::LabelRequirement::op))
      return fail(Fault::BadInput, "the labels of {} must include a KEY=VALUE, or any DaemonSet's pod may match",
                  driver);
    plugins[driver].selectors = {selector};
  } else if (!plugins.contains(driver)) {
    return fail(Fault::BadInput, "the plugin pods of {0} are not known; give their labels, as in {0}=app=plugin",
                driver);
  }
  plugins.at(driver).may_restart = true;
  return {};
}

api::PoolState observed_state_of(const fleet::Fleet& fleet, const api::PoolKey& pool) {
  const fleet::Pool* found = find_in(fleet.pools(), pool);
  if (!found || found->current.empty()) return PoolState::Missing;
  if (!found->complete) return PoolState::Incomplete;
  const auto is_there = [&](const fleet::Device& device) {
    return device.published || fleet::is_unlisted_while_in_use(fleet, device);
  };
  return std::ranges::any_of(found->devices, is_there) ? PoolState::Present : PoolState::Empty;
}

std::string describe_loss(const api::PoolRecord& record) {
  return fmt::format("{}, and has been {} on a Ready node{}",
                     record.devices == 0 ? "it never had a device" : "it had " + counted(record.devices, "device"),
                     to_lower(name_of(record.state)), record.since ? " since " + format_time(*record.since) : "");
}

WatchdogPlan plan_watchdog(const fleet::Fleet& fleet, const std::string& node, const WatchdogSettings& settings,
                           FleetLimit limit, Time now) {
  const api::Inventory* stored = find_in(fleet.inventories(), node);
  if (const api::Node* known = find_in(fleet.nodes(), node))
    return WatchdogPlanner(fleet, *known, settings, limit, now).plan(stored);
  return stored ? WatchdogPlan{.writes = {api::Remove{api::Kind::Inventory, stored->meta}}} : WatchdogPlan{};
}

}  // namespace dray::plan
