// What the agent observes of kubelet and its device plugins. Its decisions are in takeover.cpp.

#include "agent/plugins/plugin_loop.h"

#include <ranges>

#include <unistd.h>

#include "agent/plugins/plugin_finder.h"
#include "agent/plugins/readmission.h"
#include "agent/plugins/socket_file.h"
#include "agent/plugins/stand_in.h"
#include "agent/plugins/takeover_runner.h"
#include "agent/report/node_report.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kubelet/pod_resources.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using kubelet::DeviceIds;
using kubelet::HealthyDevices;
using os::Steady;
using takeover::State;

/// How often kubelet's socket is checked for a restart: if the agent would stand in, and if not.
constexpr Duration restart_check_interval = 40ms;
constexpr Duration idle_check_interval = 250ms;
/// How often kubelet is asked for its devices when its folder does not change: while no resource is pending, while one
/// is, and while lists are exchanged.
constexpr Duration poll_interval = 1s;
constexpr Duration pending_poll_interval = 200ms;
constexpr Duration exchange_poll_interval = 40ms;
/// How long kubelet may be silent before the report says so, which is longer than it takes to restart.
constexpr Duration longest_silence = 10s;

constexpr telemetry::Gauge covered_gauge{
    "dray_guard_covered", "1 for each device-plugin resource that the guard could stand in for, and 0 for the others."};
constexpr telemetry::Gauge standing_in_gauge{"dray_guard_standing_in",
                                             "The resources for which the agent is registered with kubelet now."};
constexpr telemetry::Counter restarts_counter{"dray_guard_kubelet_restarts_total",
                                              "Kubelet restarts that the agent has seen."};

class PluginLoop final : public takeover::Effects {
 public:
  PluginLoop(const Options& options, const std::string& boot_id, SharedState& shared)
      : options_(options), shared_(shared) {
    if (const auto text = os::read_file(file_.path())) state_ = decode_guard_state(*text).value_or(GuardState{});
    // After a reboot no container runs, and nothing is known of the hardware.
    if (state_.boot_id != boot_id || boot_id.empty()) state_ = {.boot_id = boot_id};
    std::erase_if(state_.pending_hand_backs,
                  [&](const std::string& resource) { return !state_.plugins.contains(resource); });
    shared_.metrics.add(restarts_counter, {}, 0);
    shared_.metrics.set(standing_in_gauge, {}, 0);
    readmission_ = Readmission(Steady::now() - kubelet_age());
    runner_.resume(state_.pending_hand_backs);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake_on_stop(stop, [&] { watch_.wake(); });
    while (!stop.stop_requested()) run_once();
    runner_.stop([&](const std::string& resource) {
      const takeover::Polled poll = observe(resource);
      return takeover::AgentStopping{poll.is_plugin_up, poll.order != takeover::Order::None};
    });
  }

  Result<> hand_back_all(const std::stop_token& stop) {
    report_.clear_spec();
    if (runner_.pending().empty()) log::info("{} lists nothing to hand back", file_.path().native());
    const auto deadline = Steady::now() + options_.guard_timeout + (2 * takeover::watch_after_deadline);
    // The next kubelet starts without the agent's lists.
    while (!runner_.pending().empty() && is_listening(kubelet_socket_)) {
      if (stop.stop_requested() || Steady::now() > deadline)
        return fail(Fault::Unavailable, "cannot hand back {}; restart its device plugin",
                    join(runner_.pending(), ", "));
      run_once();
    }
    return {};
  }

  [[nodiscard]] takeover::Instant now() const override { return Steady::now(); }

  bool save(const std::set<std::string>& pending) override {
    state_.pending_hand_backs = pending;
    for (const auto& [resource, each] : stand_ins_) {
      if (pending.contains(resource)) state_.plugins[resource] = each.plugin();
    }
    is_saved_ = file_.store(encode(state_));
    return is_saved_;
  }

  std::optional<takeover::Event> perform(const std::string& resource, takeover::Action action) override {
    if (action != takeover::Action::SearchSockets) return stand_in(resource).perform(action);
    return takeover::SocketsSearched{finder_.has_candidate(resource, state_.plugins)};
  }

  void report(const std::string& resource, takeover::Outcome outcome) override { stand_in(resource).report(outcome); }

 private:
  void run_once() {
    const bool is_news = report_.follow_stored_report();
    if (is_news && !has_seen_report_ && report_.was_file_missing()) resume_from_report();
    has_seen_report_ |= is_news;

    const auto kubelet = stamp_of(kubelet_socket_);
    // A kubelet that does not listen is still starting, or has died again.
    if (kubelet && kubelet->id != state_.kubelet && is_listening(kubelet_socket_)) {
      on_kubelet_started(*kubelet);
      next_poll_ = Steady::now() + (ordered_resources().empty() ? pending_poll_interval : 0ms);
    } else if (is_news || Steady::now() >= next_poll_) {
      poll();
    }
    const bool is_idle = state_.plugins.empty() && runner_.pending().empty();
    if (watch_.wait(is_idle ? idle_check_interval : restart_check_interval)) next_poll_ = {};
  }

  /// Without its files, the agent owes a hand-back for whatever the stored report shows as withheld.
  void resume_from_report() {
    std::set<std::string> owed;
    for (const api::PluginDevice& device : report_.status().devices) {
      if (device.withheld && runner_.state_of(device.resource) == State::Idle) owed.insert(device.resource);
    }
    for (const api::PluginDevice& device : report_.status().devices) {
      if (!owed.contains(device.resource)) continue;
      HealthyDevices& devices = state_.plugins[device.resource].devices;
      if (device.healthy) devices.emplace(device.id, "");
    }
    runner_.resume(owed);
  }

  [[nodiscard]] Result<kubelet::Checkpoint> read_checkpoint() const {
    return within(checkpoint_file_.native(), kubelet::parse_checkpoint(DRAY_TRY(os::read_file(checkpoint_file_))));
  }

  [[nodiscard]] std::chrono::nanoseconds kubelet_age() const {
    return std::chrono::system_clock::now() - stamp_of(kubelet_socket_).value_or(FileStamp{}).modified;
  }

  void on_kubelet_started(const FileStamp& kubelet) {
    if (!state_.kubelet.empty()) shared_.metrics.add(restarts_counter, {});
    state_.kubelet = kubelet.id;
    stand_ins_.clear();
    const auto age = kubelet_age();
    readmission_ = Readmission(Steady::now() - age);
    allocatable_.reset();
    checkpoint_ = read_checkpoint();
    const bool is_rewritten = stamp_of(checkpoint_file_).value_or(FileStamp{}).modified >= kubelet.modified;
    if (!state_.plugins.empty()) checkpoint_source_.report(checkpoint_);

    api::Named<takeover::KubeletStarted> resources;
    for (auto& [resource, plugin] : state_.plugins) {
      const DeviceIds* healthy = checkpoint_ ? find_in(checkpoint_->healthy, resource) : nullptr;
      const DeviceIds withheld = to_withhold(resource);
      if (!options_.guards_restarts && withheld.empty()) continue;
      if (healthy && !is_rewritten) {
        std::erase_if(plugin.devices, [&](const auto& device) {
          return !healthy->contains(device.first) && !withheld.contains(device.first);
        });
      }
      const bool has_devices = healthy && !plugin.devices.empty();
      resources[resource] = {.has_healthy_devices = has_devices,
                             .is_checkpoint_rewritten = is_rewritten,
                             .is_plugin_back = has_devices && is_rewritten &&
                                               (!healthy->empty() || finder_.find(resource, state_.plugins)),
                             .are_devices_current = are_devices_current_,
                             .age = age};
    }
    runner_.on_kubelet_started(resources);
    drop_idle_stand_ins();
  }

  void poll() {
    // The checkpoint is read first, so that it is never newer than kubelet's answer.
    checkpoint_ = read_checkpoint();
    auto answer = kubelet::list_allocatable(options_.pod_resources);
    // A new kubelet answers, with no devices, before it has replaced the old kubelet's socket. It may replace it at any
    // moment, so the stamp is checked last.
    const bool is_starting = answer && answer->empty() && !state_.plugins.empty() && !is_listening(kubelet_socket_);
    const bool is_same_kubelet =
        !is_starting && !state_.kubelet.empty() && stamp_of(kubelet_socket_).value_or(FileStamp{}).id == state_.kubelet;
    allocatable_ = answer && is_same_kubelet ? std::optional(*answer) : std::nullopt;
    if (allocatable_) last_answer_ = Steady::now();
    if (is_same_kubelet) {
      if (options_.guards_restarts && runner_.pending().empty()) kubelet_source_.report(answer);
      advance();
    }

    const Progress progress = current_progress();
    if (options_.uses_kubernetes) report_.update(checkpoint_, view_of_all(progress));
    const Duration usual_interval = runner_.pending().empty() ? poll_interval : pending_poll_interval;
    next_poll_ =
        Steady::now() + (progress == Progress::Exchanging && allocatable_ ? exchange_poll_interval : usual_interval);
  }

  void advance() {
    std::set<std::string> ordered = ordered_resources();
    if (allocatable_) update_known_plugins(*allocatable_, ordered);
    std::erase_if(ordered, [&](const std::string& resource) { return !state_.plugins.contains(resource); });
    if (!ordered.empty() && !readmission_.is_done()) {
      const auto pods = kubelet::list_pod_names(options_.pod_resources);
      const auto holds_up_kubelet = [&](const auto& entry) {
        const State state = runner_.state_of(entry.first);
        return (state == State::StandingIn || state == State::PluginStarting) && entry.second.is_called();
      };
      if (std::ranges::any_of(stand_ins_, holds_up_kubelet)) readmission_.note_held_up(Steady::now());
      if (pods) readmission_.observe(*pods, options_.node, Steady::now());
    }
    runner_.poll(ordered, [&](const std::string& resource) { return observe(resource); });
    drop_idle_stand_ins();
  }

  void drop_idle_stand_ins() {
    std::erase_if(stand_ins_, [&](const auto& entry) { return runner_.state_of(entry.first) == State::Idle; });
    const auto has_proxy = [&](const auto& entry) { return takeover::has_proxy(runner_.state_of(entry.first)); };
    shared_.metrics.set(standing_in_gauge, {}, static_cast<double>(std::ranges::count_if(stand_ins_, has_proxy)));
  }

  /// Records the devices and the plugin of each resource that the agent may take over. Pending ones keep what they
  /// have.
  void update_known_plugins(const api::Named<HealthyDevices>& allocatable, const std::set<std::string>& ordered) {
    are_devices_current_ = true;
    const std::set<std::string> pending = runner_.pending();
    api::Named<KnownPlugin>& plugins = state_.plugins;
    std::erase_if(plugins, [&](const auto& entry) {
      return !allocatable.contains(entry.first) && !pending.contains(entry.first);
    });
    for (const auto& [resource, devices] : allocatable) {
      if (!pending.contains(resource)) plugins[resource].devices = devices;
    }
    for (auto& [resource, plugin] : plugins) {
      if (pending.contains(resource)) continue;
      const bool is_wanted = options_.guards_restarts || ordered.contains(resource);
      const auto found = is_wanted ? finder_.find(resource, plugins) : std::nullopt;
      plugin = found.value_or(KnownPlugin{.devices = plugin.devices});
    }
    if (options_.guards_restarts) report_coverage(allocatable.empty());
    std::erase_if(plugins,
                  [&](const auto& entry) { return entry.second.socket.empty() && !pending.contains(entry.first); });
  }

  void report_coverage(bool has_no_devices) {
    if (!has_no_devices) checkpoint_source_.report(checkpoint_);
    std::map<telemetry::Labels, double> covered;
    for (const auto& [resource, plugin] : state_.plugins) {
      // Kubelet writes its checkpoint only after it has made the devices allocatable.
      const bool is_checkpointed = checkpoint_ && checkpoint_->healthy.contains(resource);
      covered[{{"resource", resource}}] = is_checkpointed && is_saved_ && !plugin.socket.empty() ? 1 : 0;
      if (!plugin.socket.empty() || warned_resources_.contains(resource)) continue;
      warned_resources_.insert(resource);
      log::warn("guard: {} is not covered: {}", resource, unknown_socket_text(resource));
    }
    shared_.metrics.replace(covered_gauge, covered);
  }

  [[nodiscard]] std::string unknown_socket_text(const std::string& resource) const {
    return fmt::format("it cannot tell which socket in {} is that of the plugin for {}", options_.plugin_dir.native(),
                       resource);
  }

  /// The devices to withhold, of all that the resource has or has had.
  [[nodiscard]] DeviceIds to_withhold(const std::string& resource) const {
    DeviceIds ids = report_.devices_of(resource);
    if (const KnownPlugin* plugin = find_in(state_.plugins, resource)) ids.merge(kubelet::ids_of(plugin->devices));
    if (const auto* shown = allocatable_ ? find_in(*allocatable_, resource) : nullptr)
      ids.merge(kubelet::ids_of(*shown));
    return report_.to_withhold(resource, std::move(ids));
  }

  [[nodiscard]] std::set<std::string> ordered_resources() const {
    std::set<std::string> resources = runner_.pending();
    for (const api::PluginDevice& device : report_.status().devices) resources.insert(device.resource);
    if (allocatable_) std::ranges::copy(std::views::keys(*allocatable_), std::inserter(resources, resources.end()));
    std::erase_if(resources, [&](const std::string& resource) { return to_withhold(resource).empty(); });
    return resources;
  }

  /// Those of the devices that a pod has which kubelet has yet to admit again.
  [[nodiscard]] DeviceIds to_spare(const std::string& resource, DeviceIds devices) const {
    const auto* holders = checkpoint_ ? find_in(checkpoint_->holders, resource) : nullptr;
    if (!holders || readmission_.is_done()) return {};
    const auto pods = shared_.pods.get();
    const auto may_run = [&](const api::PluginHolder& holder) { return !*pods || (*pods)->contains(holder.pod_uid); };
    std::erase_if(devices, [&](const std::string& id) {
      return !holders->contains(id) || std::ranges::none_of(holders->at(id), may_run);
    });
    return devices;
  }

  /// All but the plugin, which takes time to find.
  [[nodiscard]] ResourceView view_of(const std::string& resource) const {
    const auto entry_in = [&]<class Devices>(const api::Named<Devices>& lists) {
      return lists.contains(resource) ? lists.at(resource) : Devices{};
    };
    ResourceView view{.known = report_.devices_of(resource), .order = {.withheld = to_withhold(resource)}};
    view.order.spared = to_spare(resource, view.order.withheld);
    if (allocatable_) view.allocatable = entry_in(*allocatable_);
    if (checkpoint_) view.checkpointed = entry_in(checkpoint_->healthy);
    return view;
  }

  StandIn& stand_in(const std::string& resource) {
    if (StandIn* known = find_in(stand_ins_, resource)) return *known;
    return stand_ins_
        .try_emplace(resource, options_.plugin_dir, resource, state_.plugins.at(resource), view_of(resource), shared_,
                     watch_)
        .first->second;
  }

  takeover::Polled observe(const std::string& resource) {
    ResourceView view = view_of(resource);
    view.plugin = finder_.find(resource, state_.plugins);
    if (view.plugin && !is_listening(options_.plugin_dir / view.plugin->socket)) view.plugin.reset();
    return stand_in(resource).observe(std::move(view));
  }

  [[nodiscard]] Progress current_progress() const {
    Progress progress = allocatable_ || ordered_resources().empty() ? Progress::Done : Progress::Waiting;
    for (const std::string& resource : runner_.pending()) {
      const State state = runner_.state_of(resource);
      const StandIn* each = find_in(stand_ins_, resource);
      const bool has_order = each && !to_withhold(resource).empty();
      const bool is_exchanging = state == State::AwaitingList || state == State::Settling ||
                                 (has_order && takeover::has_proxy(state) && !each->is_list_accepted());
      if (is_exchanging) return Progress::Exchanging;
      if (!has_order || state != State::Withholding || !each->ledger().order().spared.empty())
        progress = Progress::Waiting;
    }
    return progress;
  }

  [[nodiscard]] PluginsView view_of_all(Progress progress) const {
    PluginsView view{
        .is_kubelet_new = kubelet_age() < options_.guard_timeout, .progress = progress, .cannot_withhold = obstacle()};
    if (allocatable_)
      view.served.emplace(std::views::keys(*allocatable_).begin(), std::views::keys(*allocatable_).end());
    for (const auto& [resource, each] : stand_ins_) {
      DeviceIds held_back = report_.devices_of(resource);
      held_back.merge(kubelet::ids_of(each.ledger().healthy()));
      std::erase_if(held_back, [&](const std::string& id) { return !each.ledger().holds_back(id); });
      view.taken[resource] = {kubelet::ids_of(each.ledger().healthy()), std::move(held_back),
                              each.ledger().order().spared};
    }
    return view;
  }

  /// Why the agent cannot withhold a card; empty if it can.
  [[nodiscard]] std::string obstacle() const {
    if (!options_.withholds_cards) return "it runs with --plugin-cordons=false";
    if (!checkpoint_) return "it cannot read kubelet's checkpoint: " + checkpoint_.error().message;
    if (access(options_.plugin_dir.c_str(), W_OK) != 0) return "it may not write to " + options_.plugin_dir.string();
    if (!is_saved_) return "it cannot write " + file_.path().string();
    if (Steady::now() > last_answer_ + longest_silence)
      return "kubelet does not answer on " + options_.pod_resources.string();
    for (const std::string& resource : ordered_resources()) {
      if (allocatable_ && allocatable_->contains(resource) && runner_.state_of(resource) == State::Idle)
        return unknown_socket_text(resource);
      if (const StandIn* each = find_in(stand_ins_, resource); each && !each->proxy_error().empty())
        return "it cannot register with kubelet: " + each->proxy_error();
    }
    return "";
  }

  const Options& options_;
  SharedState& shared_;
  StateFile file_{options_.state_dir / "guard.json", {shared_, "guard-file", "the agent stands in for no plugin"}};
  std::filesystem::path kubelet_socket_ = options_.plugin_dir / "kubelet.sock";
  std::filesystem::path checkpoint_file_ = options_.plugin_dir / "kubelet_internal_checkpoint";
  SourceStatus checkpoint_source_{shared_, "guard-checkpoint", "the guard stands aside"};
  SourceStatus kubelet_source_{shared_, "guard-kubelet", "the guard uses the devices that it saw last"};
  FolderWatch watch_{options_.plugin_dir};
  PluginFinder finder_{options_.plugin_dir};
  NodeReport report_{options_, shared_};
  takeover::Runner runner_{*this, options_.guard_timeout};

  GuardState state_;
  bool is_saved_ = true;
  /// One for each pending resource that has been polled or acted on.
  api::Named<StandIn> stand_ins_;
  Readmission readmission_;
  Steady::time_point next_poll_;
  /// What the latest poll has read. `allocatable_` is nothing if kubelet did not answer.
  Result<kubelet::Checkpoint> checkpoint_;
  std::optional<api::Named<HealthyDevices>> allocatable_;
  Steady::time_point last_answer_ = Steady::now();
  std::set<std::string> warned_resources_;
  bool has_seen_report_ = false;
  /// False until kubelet has answered this agent. Until then, the devices in `state_` are an earlier agent's.
  bool are_devices_current_ = false;
};

}  // namespace

void tend_device_plugins(const Options& options, const std::string& boot_id, SharedState& shared,
                         const std::stop_token& stop) {
  if (options.guards_restarts) log::info("guard: watching {}", options.plugin_dir.native());
  PluginLoop(options, boot_id, shared).run(stop);
}

Result<> hand_back_resources(Options options, const std::string& boot_id, SharedState& shared,
                             const std::stop_token& stop) {
  options.guards_restarts = false;
  options.uses_kubernetes = false;
  return PluginLoop(options, boot_id, shared).hand_back_all(stop);
}

}  // namespace dray::agent
