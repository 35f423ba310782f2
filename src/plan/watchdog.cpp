#include "plan/watchdog.h"

#include <fmt/format.h>

#include "base/text.h"
#include "plan/node_drain.h"
#include "plan/node_marks.h"

namespace dray::plan {
namespace {

using namespace std::chrono_literals;
using api::PoolRecord;
using api::PoolState;

/// What explains a gap can change without the node or its slices changing.
constexpr Duration between_looks = 5s;
/// For a new plugin pod to pull its image and wait for the kernel's driver.
constexpr Duration time_to_start = 15min;
constexpr Duration first_backoff = 2min;
constexpr Duration longest_backoff = 1h;
/// A pool that has lasted this long since its repair starts afresh.
constexpr Duration repairs_forgotten_after = 2 * longest_backoff;

std::size_t published_in(const fleet::Pool& pool) {
  return static_cast<std::size_t>(
      std::ranges::count_if(pool.devices, [](const fleet::Device& device) { return device.published != nullptr; }));
}

std::string class_naming(const fleet::Fleet& fleet, const std::string& driver) {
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

class Inspector {
 public:
  Inspector(const fleet::Fleet& fleet, const api::Node& node, const WatchdogRules& rules, FleetLimit limit, Time now)
      : fleet_(fleet), node_(node), rules_(rules), limit_(limit), now_(whole_seconds(now)) {}

  Round inspect(const api::Inventory* stored) && {
    // A namesake of a node that was removed starts with no history.
    const bool is_its_own = stored && find_by(stored->meta.owners, node_.meta.uid, &api::Owner::uid);
    std::vector<PoolRecord> records = is_its_own ? stored->pools : std::vector<PoolRecord>{};
    add_new_pools(records);
    std::erase_if(records, [&](const PoolRecord& record) { return is_uninstalled(record); });
    for (PoolRecord& record : records) update(record);

    if (records.empty()) {
      if (stored) round_.writes = {Remove{api::Kind::Inventory, stored->meta}};
    } else if (!is_its_own || records != stored->pools) {
      api::Meta meta = stored ? stored->meta : api::Meta{.name = node_.meta.name};
      meta.labels[std::string(api::keys::managed_by)] = "dray";
      meta.owners = {{.api_version = "v1", .kind = "Node", .name = node_.meta.name, .uid = node_.meta.uid}};
      round_.writes.insert(round_.writes.begin(), Put{api::Inventory{std::move(meta), std::move(records)}});
    }
    return std::move(round_);
  }

 private:
  void add_new_pools(std::vector<PoolRecord>& records) const {
    for (const fleet::Pool* pool : fleet_.pools_of(node_.meta.name)) {
      if (pool->current.empty() || find_by(records, pool->key, &PoolRecord::pool)) continue;
      // Some drivers publish an empty pool on every node that lacks their hardware.
      if (published_in(*pool) == 0 && !rules_.plugins.contains(pool->key.driver)) continue;
      std::erase_if(records, [&](const PoolRecord& renamed) {
        return renamed.pool.driver == pool->key.driver && symptom_of(fleet_, renamed.pool) == PoolState::Missing;
      });
      records.push_back({.pool = pool->key, .devices = published_in(*pool)});
    }
  }

  [[nodiscard]] const api::Pod* plugin_of(const std::string& driver) const {
    const PluginPods* plugin = find_in(rules_.plugins, driver);
    if (!plugin) return nullptr;
    const api::Pod* newest = nullptr;
    for (const api::Pod* pod : fleet_.pods_on(node_.meta.name)) {
      const auto fits = [&](const api::LabelSelector& selector) { return api::matches(selector, pod->meta.labels); };
      if (!api::daemon_set_of(*pod) || std::ranges::none_of(plugin->selectors, fits)) continue;
      if (!newest || pod->meta.created > newest->meta.created) newest = pod;
    }
    return newest;
  }

  [[nodiscard]] bool is_uninstalled(const PoolRecord& record) const {
    const std::string& driver = record.pool.driver;
    if (symptom_of(fleet_, record.pool) != PoolState::Missing || plugin_of(driver)) return false;
    if (driver_work_on(node_) != DriverWork::None) return false;
    if (!record.daemon_set.name.empty()) {
      const api::DaemonSet* daemon_set = find_in(fleet_.daemon_sets(), record.daemon_set);
      return !daemon_set || daemon_set->meta.deleting || !daemon_set->placement.admits(node_.meta);
    }
    return !record.device_class.empty() && class_naming(fleet_, driver).empty() && !publishes_anywhere(fleet_, driver);
  }

  [[nodiscard]] PoolState state_of(const PoolRecord& record) const {
    const PoolState symptom = symptom_of(fleet_, record.pool);
    if (symptom == PoolState::Present) return symptom;
    const api::Pod* plugin = plugin_of(record.pool.driver);
    const bool is_starting =
        plugin && plugin->phase == api::Phase::Pending && now_ < plugin->meta.created.value_or(Time()) + time_to_start;
    if (driver_work_on(node_) != DriverWork::None || (is_starting && !api::is_loss(record.state)))
      return PoolState::Upgrading;
    if (!node_.ready || node_.meta.deleting) return PoolState::NodeNotReady;
    return api::is_loss(record.state) || now_ >= record.since.value_or(now_) + rules_.grace ? symptom : PoolState::Gap;
  }

  void update(PoolRecord& record) {
    const PoolState before = std::exchange(record.state, state_of(record));
    const bool is_counting = record.state == PoolState::Gap || api::is_loss(record.state);
    record.since = is_counting ? record.since.value_or(now_) : std::optional<Time>();
    const api::Pod* plugin = plugin_of(record.pool.driver);
    if (const auto daemon_set = plugin ? api::daemon_set_of(*plugin) : std::nullopt) record.daemon_set = *daemon_set;

    if (record.state == PoolState::Present) {
      record.devices = published_in(fleet_.pools().at(record.pool));
      if (record.device_class.empty()) record.device_class = class_naming(fleet_, record.pool.driver);
      if (api::is_loss(before))
        announce(record, "PoolRestored", "it is back, with " + counted(record.devices, "device"));
      return;
    }
    keep_earliest(round_.revisit, now_ + between_looks);
    if (record.state == PoolState::Gap) keep_earliest(round_.revisit, record.since.value_or(now_) + rules_.grace);
    if (!api::is_loss(record.state)) return;
    if (!api::is_loss(before)) announce(record, "PoolLost", describe_loss(record));
    if (plugin && rules_.plugins.at(record.pool.driver).may_restart) repair(record, *plugin);
  }

  void repair(PoolRecord& record, const api::Pod& plugin) {
    // One that is not ready is kubelet's to restart, and one that has just become so deserves time to publish.
    const bool is_settled =
        plugin.ready && !plugin.meta.deleting && plugin.ready_since.value_or(Time()) + rules_.grace <= now_;
    if (!is_settled || limit_ == FleetLimit::Reached || !is_due_for_repair(record, now_)) return;
    // One pod may serve several drivers, and a round restarts no other.
    if (round_.repairs && subject_of(round_.writes.back()).ref != plugin.meta.ref()) return;
    const bool is_relapse = record.repaired_at && now_ < *record.repaired_at + repairs_forgotten_after;
    record.repairs = is_relapse ? record.repairs + 1 : 1;
    record.repaired_at = now_;
    if (!std::exchange(round_.repairs, true)) round_.writes.emplace_back(Remove{api::Kind::Pod, plugin.meta});
    announce(record, "PluginRestarted",
             fmt::format("restarted pod {} to get it back (attempt {})", plugin.meta.ref().text(), record.repairs));
  }

  void announce(const PoolRecord& record, std::string reason, const std::string& message) {
    round_.events.push_back({.about_kind = api::Kind::Node,
                             .about = node_.meta.ref(),
                             .about_uid = node_.meta.uid,
                             .warning = record.state != PoolState::Present,
                             .reason = std::move(reason),
                             .message = fmt::format("pool {}: {}", record.pool.text(), message),
                             .time = now_});
  }

  const fleet::Fleet& fleet_;
  const api::Node& node_;
  const WatchdogRules& rules_;
  FleetLimit limit_;
  Time now_;
  Round round_;
};

}  // namespace

api::Named<PluginPods> known_plugins() {
  // The label starts with the chart's name, which changed when the driver moved to kubernetes-sigs.
  const PluginPods nvidia{.selectors = {{{.key = "nvidia-dra-driver-gpu-component", .values = {"kubelet-plugin"}}},
                                        {{.key = "dra-driver-nvidia-gpu-component", .values = {"kubelet-plugin"}}}}};
  return {{"gpu.nvidia.com", nvidia}, {"compute-domain.nvidia.com", nvidia}};
}

Result<> WatchdogRules::allow_repair(std::string_view text) {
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

api::PoolState symptom_of(const fleet::Fleet& fleet, const api::PoolKey& pool) {
  const fleet::Pool* found = find_in(fleet.pools(), pool);
  if (!found || found->current.empty()) return PoolState::Missing;
  if (!found->complete) return PoolState::Incomplete;
  return published_in(*found) == 0 ? PoolState::Empty : PoolState::Present;
}

std::string describe_loss(const api::PoolRecord& record) {
  return fmt::format("{}, and has been {} on a Ready node{}",
                     record.devices == 0 ? "it never had a device" : "it had " + counted(record.devices, "device"),
                     to_lower(name_of(record.state)), record.since ? " since " + format_time(*record.since) : "");
}

Round plan_round(const fleet::Fleet& fleet, const std::string& node, const WatchdogRules& rules, FleetLimit limit,
                 Time now) {
  const api::Inventory* stored = find_in(fleet.inventories(), node);
  if (const api::Node* known = find_in(fleet.nodes(), node))
    return Inspector(fleet, *known, rules, limit, now).inspect(stored);
  return stored ? Round{.writes = {Remove{api::Kind::Inventory, stored->meta}}} : Round{};
}

}  // namespace dray::plan
