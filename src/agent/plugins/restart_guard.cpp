// What the restart guard observes and does. Its decisions are in takeover.cpp.

#include "agent/plugins/restart_guard.h"

#include <ranges>
#include <thread>

#include "agent/plugins/plugin_finder.h"
#include "agent/plugins/socket_file.h"
#include "agent/plugins/takeover_runner.h"
#include "agent/state_file.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kubelet/checkpoint.h"
#include "kubelet/pod_resources.h"
#include "os/clock.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using kubelet::HealthyDevices;
using os::Steady;
using takeover::Action;
using takeover::Outcome;

/// How often kubelet's socket is checked for a restart.
constexpr Duration restart_check_interval = 40ms;
/// How often kubelet is asked for its devices: while no resource is pending, and while one is.
constexpr Duration poll_interval = 1s;
constexpr Duration pending_poll_interval = 200ms;
/// How long kubelet takes to deal with the end of a stream.
constexpr Duration stream_end_delay = 50ms;
constexpr int most_proxy_registrations = 3;

constexpr telemetry::Gauge covered_gauge{
    "dray_guard_covered", "1 for each device-plugin resource that the guard could stand in for, and 0 for the others."};
constexpr telemetry::Gauge standing_in_gauge{"dray_guard_standing_in",
                                             "The resources for which the guard is registered now."};
constexpr telemetry::Counter restarts_counter{"dray_guard_kubelet_restarts_total",
                                              "Kubelet restarts that the guard has seen."};
constexpr telemetry::Counter actions_counter{"dray_guard_actions_total",
                                             "By action: stood_in, stood_aside, forwarded, handed_back or gave_up."};

struct ActionReport {
  /// The label of dray_guard_actions_total.
  const char* action;
  std::string message;
};

ActionReport report_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::NoHealthyDevices:
      return {"stood_aside", "standing aside, since kubelet's checkpoint shows no healthy device"};
    case Outcome::PluginAlreadyBack:
      return {"stood_aside", "its plugin is back already"};
    case Outcome::DevicesOutdated:
      return {"stood_aside", "standing aside, since it is not known which devices were healthy before the restart"};
    case Outcome::KubeletStartedLongAgo:
      return {"stood_aside", "standing aside, since kubelet started too long ago"};
    case Outcome::HandedBack:
      return {"handed_back", "handed back to its plugin"};
    case Outcome::HandedBackWithoutDevices:
      return {"handed_back", "its plugin is registered, and has no healthy device"};
    case Outcome::LeftToUnidentifiedPlugin:
      return {"handed_back", "left to a plugin whose socket the guard could not identify"};
    case Outcome::GaveUp:
      return {"gave_up", "its plugin has not come back, so its devices are no longer offered"};
  }
  std::unreachable();
}

class RestartGuard final : public takeover::Effects {
 public:
  RestartGuard(const Options& options, const std::string& boot_id, SharedState& shared)
      : options_(options), shared_(shared) {
    if (const auto text = os::read_file(file_.path())) state_ = decode_guard_state(*text).value_or(GuardState{});
    // After a reboot no container runs, and nothing is known of the hardware.
    if (state_.boot_id != boot_id || boot_id.empty()) state_ = {.boot_id = boot_id};
    std::erase_if(state_.pending_hand_backs,
                  [&](const std::string& resource) { return !state_.plugins.contains(resource); });
    shared_.metrics.add(restarts_counter, {}, 0);
    shared_.metrics.set(standing_in_gauge, {}, 0);
  }

  void run(const std::stop_token& stop) {
    runner_.resume(state_.pending_hand_backs);
    Steady::time_point next_poll;
    do {
      const auto kubelet = stamp_of(kubelet_socket_);
      if (kubelet && kubelet->id != state_.kubelet) {
        if (!is_listening(kubelet_socket_)) continue;  // That kubelet is still starting, or has died again.
        on_kubelet_started(*kubelet);
        next_poll = Steady::now() + pending_poll_interval;
      } else if (kubelet && Steady::now() >= next_poll) {
        poll();
        next_poll = Steady::now() + (runner_.pending().empty() ? poll_interval : pending_poll_interval);
      }
    } while (os::sleep_for(restart_check_interval, stop));
    runner_.stop([&](const std::string& resource) { return find_running_plugin(resource) != nullptr; });
  }

  [[nodiscard]] takeover::Instant now() const override { return Steady::now(); }

  bool save(const std::set<std::string>& pending) override {
    state_.pending_hand_backs = pending;
    return file_.store(encode(state_));
  }

  std::optional<takeover::Event> perform(const std::string& resource, Action action) override {
    switch (action) {
      case Action::RegisterProxy:
        return register_proxy(resource);
      case Action::ForwardCalls:
        return forward_calls(resource);
      case Action::UnregisterProxy:
        // The decoy saves the plugin's stream: NVIDIA's plugin would miss a health event, and AMD's would exit.
        kubelet::register_decoy(own_socket("decoy"), resource);
        [[fallthrough]];
      case Action::DropResource:
        stop_proxy(resource);
        return std::nullopt;
      case Action::RegisterPlugin:
        register_running_plugin(resource);
        return takeover::PluginRegistered{};
      case Action::SearchSockets:
        return takeover::SocketsSearched{finder_.has_candidate(resource, state_.plugins)};
    }
    std::unreachable();
  }

  void report(const std::string& resource, Outcome outcome) override { record(resource, report_of(outcome)); }

 private:
  [[nodiscard]] Result<kubelet::Checkpoint> read_checkpoint() const {
    return within(checkpoint_file_.native(), kubelet::parse_checkpoint(DRAY_TRY(os::read_file(checkpoint_file_))));
  }

  [[nodiscard]] std::filesystem::path own_socket(std::string_view name) const {
    return options_.plugin_dir / fmt::format("{}{}.sock", guard_socket_prefix, name);
  }

  void record(const std::string& resource, const ActionReport& entry) {
    shared_.metrics.add(actions_counter, {{"resource", resource}, {"action", entry.action}});
    log::info("guard: {}: {}", resource, entry.message);
  }

  void on_kubelet_started(const FileStamp& kubelet) {
    if (!state_.kubelet.empty()) shared_.metrics.add(restarts_counter, {});
    state_.kubelet = kubelet.id;
    proxies_.clear();
    const auto age = std::chrono::system_clock::now() - kubelet.modified;
    const auto checkpoint = read_checkpoint();
    const bool is_rewritten = stamp_of(checkpoint_file_).value_or(FileStamp{}).modified >= kubelet.modified;
    if (!state_.plugins.empty()) checkpoint_source_.report(checkpoint);

    api::Named<takeover::KubeletStarted> resources;
    for (auto& [resource, plugin] : state_.plugins) {
      const std::set<std::string>* healthy = checkpoint ? find_in(checkpoint->healthy, resource) : nullptr;
      if (healthy && !is_rewritten)
        std::erase_if(plugin.devices, [&](const auto& device) { return !healthy->contains(device.first); });
      const bool has_devices = healthy && !plugin.devices.empty();
      resources[resource] = {.has_healthy_devices = has_devices,
                             .is_checkpoint_rewritten = is_rewritten,
                             .is_plugin_back = has_devices && is_rewritten &&
                                               (!healthy->empty() || finder_.find(resource, state_.plugins)),
                             .are_devices_current = are_devices_current_,
                             .age = age};
    }
    runner_.on_kubelet_started(resources);
  }

  void poll() {
    const auto allocatable = kubelet::list_allocatable(options_.pod_resources);
    // A new kubelet answers, with no devices, before it has replaced the old kubelet's socket. It may replace it at any
    // moment, so the stamp is checked last.
    if (allocatable && allocatable->empty() && !state_.plugins.empty() && !is_listening(kubelet_socket_)) return;
    if (stamp_of(kubelet_socket_).value_or(FileStamp{}).id != state_.kubelet) return;
    if (runner_.pending().empty()) kubelet_source_.report(allocatable);
    if (allocatable) update_known_plugins(*allocatable);
    runner_.poll([&](const std::string& resource) { return observe(resource, allocatable); });
    shared_.metrics.set(standing_in_gauge, {}, static_cast<double>(proxies_.size()));
  }

  /// Records each resource's devices and plugin, for the next restart. Pending resources keep what they have.
  void update_known_plugins(const api::Named<HealthyDevices>& allocatable) {
    are_devices_current_ = true;
    const std::set<std::string> pending = runner_.pending();
    api::Named<KnownPlugin>& plugins = state_.plugins;
    std::erase_if(plugins, [&](const auto& entry) {
      return !allocatable.contains(entry.first) && !pending.contains(entry.first);
    });
    for (const auto& [resource, devices] : allocatable) {
      if (!pending.contains(resource)) plugins[resource].devices = devices;
    }
    const auto checkpoint = allocatable.empty() ? kubelet::Checkpoint{} : read_checkpoint();
    if (!allocatable.empty()) checkpoint_source_.report(checkpoint);
    std::map<telemetry::Labels, double> covered;
    for (auto& [resource, plugin] : plugins) {
      if (!pending.contains(resource))
        plugin = finder_.find(resource, plugins).value_or(KnownPlugin{.devices = plugin.devices});
      // Kubelet writes its checkpoint only after it has made the devices allocatable.
      const bool is_checkpointed = checkpoint && checkpoint->healthy.contains(resource);
      covered[{{"resource", resource}}] = is_checkpointed && !plugin.socket.empty() ? 1 : 0;
      if (plugin.socket.empty()) warn_once_of_unknown_socket(resource);
    }
    std::erase_if(plugins, [](const auto& entry) { return entry.second.socket.empty(); });
    const bool is_saved = save(pending);
    if (!is_saved) std::ranges::fill(covered | std::views::values, 0);
    shared_.metrics.replace(covered_gauge, covered);
  }

  void warn_once_of_unknown_socket(const std::string& resource) {
    if (warned_resources_.contains(resource)) return;
    warned_resources_.insert(resource);
    log::warn("guard: {} is not covered: cannot tell which socket in {} is its plugin's", resource,
              options_.plugin_dir.native());
  }

  /// Null if the plugin is away. What it finds is kept for the actions that follow.
  KnownPlugin* find_running_plugin(const std::string& resource) {
    auto plugin = finder_.find(resource, state_.plugins);
    if (!plugin || !is_listening(options_.plugin_dir / plugin->socket)) return nullptr;
    return &running_plugins_.insert_or_assign(resource, *std::move(plugin)).first->second;
  }

  takeover::Polled observe(const std::string& resource, const Result<api::Named<HealthyDevices>>& allocatable) {
    using takeover::Allocatable;
    KnownPlugin* plugin = find_running_plugin(resource);
    const bool is_up = plugin != nullptr;
    if (!allocatable) return {is_up, Allocatable::Unknown};
    const HealthyDevices* devices = find_in(*allocatable, resource);
    if (plugin) plugin->devices = devices ? *devices : HealthyDevices{};
    if (!devices) return {is_up, Allocatable::None};
    const bool are_known = *devices == state_.plugins.at(resource).devices;
    return {is_up, are_known ? Allocatable::KnownDevices : Allocatable::OtherDevices};
  }

  [[nodiscard]] Result<kubelet::DevicePluginProxy> start_proxy(const std::string& resource,
                                                               const KnownPlugin& plugin) const {
    const auto socket = own_socket(digest(resource));
    auto proxy = DRAY_TRY(kubelet::DevicePluginProxy::serve(socket, plugin.options, plugin.devices));
    for (int attempt = 1;; ++attempt) {
      const Result<> registered = kubelet::register_plugin(socket, resource, plugin.options);
      if (registered) return proxy;
      if (!failed_with(registered, Fault::Unavailable) || attempt == most_proxy_registrations)
        return std::unexpected(registered.error());
    }
  }

  std::optional<takeover::Event> register_proxy(const std::string& resource) {
    const KnownPlugin& plugin = state_.plugins.at(resource);
    auto proxy = start_proxy(resource, plugin);
    if (!proxy) {
      record(resource, {"stood_aside", "cannot stand in: " + proxy.error().message});
      return takeover::ProxyFailed{};
    }
    proxies_.emplace(resource, *std::move(proxy));
    record(resource, {"stood_in", "standing in with " + counted(plugin.devices.size(), "device")});
    return std::nullopt;
  }

  std::optional<takeover::Event> forward_calls(const std::string& resource) {
    const KnownPlugin& plugin = running_plugins_.at(resource);
    kubelet::DevicePluginProxy& proxy = proxies_.at(resource);
    proxy.forward_to(options_.plugin_dir / plugin.socket, plugin.devices);
    if (proxy.is_busy()) return std::nullopt;
    return takeover::CallsPaused{};
  }

  void stop_proxy(const std::string& resource) {
    const kubelet::DevicePluginProxy* proxy = find_in(proxies_, resource);
    shared_.metrics.add(actions_counter, {{"resource", resource}, {"action", "forwarded"}},
                        static_cast<double>(proxy ? proxy->forwarded() : 0));
    proxies_.erase(resource);
    std::this_thread::sleep_for(stream_end_delay);
  }

  /// A kubelet that tracks plugins by their sockets refuses this second registration, and does not need it.
  void register_running_plugin(const std::string& resource) {
    const KnownPlugin& plugin = running_plugins_.at(resource);
    registration_source_.report(
        kubelet::register_plugin(options_.plugin_dir / plugin.socket, resource, plugin.options));
  }

  const Options& options_;
  SharedState& shared_;
  StateFile file_{options_.state_dir / "guard.json", {shared_, "guard-file", "the guard stands aside"}};
  std::filesystem::path kubelet_socket_ = options_.plugin_dir / "kubelet.sock";
  std::filesystem::path checkpoint_file_ = options_.plugin_dir / "kubelet_internal_checkpoint";
  SourceStatus checkpoint_source_{shared_, "guard-checkpoint", "the guard stands aside"};
  SourceStatus kubelet_source_{shared_, "guard-kubelet", "the guard uses the devices that it saw last"};
  SourceStatus registration_source_{shared_, "guard-registration", "trying again"};
  PluginFinder finder_{options_.plugin_dir};
  takeover::Runner runner_{*this, options_.guard_timeout};

  GuardState state_;
  api::Named<kubelet::DevicePluginProxy> proxies_;
  /// By resource: its plugin as it was last found running, with the devices that kubelet then considered healthy.
  api::Named<KnownPlugin> running_plugins_;
  std::set<std::string> warned_resources_;
  /// False until kubelet has answered this agent. Until then, the devices in `state_` are an earlier agent's.
  bool are_devices_current_ = false;
};

}  // namespace

void guard_restarts(const Options& options, const std::string& boot_id, SharedState& shared,
                    const std::stop_token& stop) {
  log::info("guard: watching {}", options.plugin_dir.native());
  RestartGuard(options, boot_id, shared).run(stop);
}

}  // namespace dray::agent
