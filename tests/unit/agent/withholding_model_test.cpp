// The real runner, state machine and ledger on both kinds of kubelet, through random cordons, faults and restarts.

#include "agent/plugins/device_ledger.h"
#include "agent/plugins/takeover_runner.h"
#include "support/property.h"
#include "unit/agent/model_kubelet.h"

namespace dray::agent::takeover {
namespace {

using namespace std::chrono_literals;
using kubelet::DeviceIds;
using kubelet::HealthyDevices;
using test::Peer;
using test::pick;

constexpr const char* model_resource = "nvidia.com/gpu";
/// The plugin's fourth device, "d", is always healthy and never cordoned.
constexpr std::array changing_devices{"a", "b", "c"};

HealthyDevices without_topology(const DeviceIds& ids) {
  HealthyDevices devices;
  for (const std::string& id : ids) devices.emplace(id, "");
  return devices;
}

void toggle(DeviceIds& ids, const std::string& id) {
  if (ids.erase(id) == 0) ids.insert(id);
}

class WithholdingNode final : public Effects {
 public:
  WithholdingNode(test::Tracking tracking, bool guards_restarts)
      : kubelet_(tracking), guards_restarts_(guards_restarts) {
    start_plugin();
  }

  [[nodiscard]] Instant now() const override { return now_; }

  bool save(const std::set<std::string>& pending) override {
    if (agent_->ledger && !pending.empty()) agent_->state.devices = agent_->ledger->healthy();
    agent_->state.pending = pending;
    saved_ = agent_->state;
    return true;
  }

  std::optional<Event> perform(const std::string& /*resource*/, Action action) override {
    switch (action) {
      case Action::RegisterProxy:
        RC_ASSERT(saved_.kubelet == kubelet_.generation() && !saved_.pending.empty());
        agent_->is_cut_off = false;
        kubelet_.accept(Peer::Proxy);
        if (agent_->unsent_list) kubelet_.receive(Peer::Proxy, *agent_->unsent_list);
        agent_->unsent_list.reset();
        break;
      case Action::AdoptList:
        ledger().adopt(agent_->shown, now_);
        break;
      case Action::SendList:
        send_list();
        break;
      case Action::ForwardCalls:
        RC_ASSERT(is_plugin_up_);
        if (pick(2) == 0 || is_settling_) return CallsPaused{};
        break;
      case Action::LeaveList:
      case Action::UnregisterProxy:
        leave_quietly(action == Action::LeaveList);
        break;
      case Action::DropResource:
        RC_ASSERT(!is_plugin_up_);
        kubelet_.end_streams(Peer::Proxy);
        break;
      case Action::RegisterPlugin:
        RC_ASSERT(is_plugin_up_);
        register_plugin();
        return PluginRegistered{};
      case Action::SearchSockets:
        return SocketsSearched{};
      case Action::HoldCalls:
        break;
    }
    return std::nullopt;
  }

  void report(const std::string& /*resource*/, Outcome outcome) override {
    if (outcome == Outcome::HandedBack) RC_ASSERT(kubelet_.calls(Peer::Plugin));
    if (outcome == Outcome::LeftListInForce) RC_ASSERT(kubelet_.calls(Peer::Plugin) && shows_no_cordoned_device());
  }

  void toggle_cordon(const std::string& id) { toggle(cordoned_, id); }

  void toggle_health(const std::string& id) {
    toggle(healthy_, id);
    repeat_list();
  }

  void repeat_list() { kubelet_.receive(Peer::Plugin, healthy_); }

  void start_plugin() {
    if (is_plugin_up_) return;
    is_plugin_up_ = true;
    ++plugin_starts_;
    register_plugin();
  }

  void end_plugin() {
    is_plugin_up_ = false;
    const bool is_proxy_cut_off = kubelet_.end_streams(Peer::Plugin).has_value();
    if (agent_) agent_->is_cut_off |= is_proxy_cut_off;
  }

  /// A new kubelet deletes the plugin's socket.
  void restart_kubelet() {
    kubelet_.restart();
    is_plugin_up_ = false;
  }

  void kill_agent() {
    kubelet_.end_streams(Peer::Proxy);
    agent_.reset();
  }

  void stop_agent() {
    if (agent_ && agent_->state.kubelet == kubelet_.generation()) {
      run_agent(0ms);
      agent_->runner.stop([&](const std::string&) { return AgentStopping{is_plugin_up_, !cordoned_.empty()}; });
    }
    kill_agent();
  }

  /// One round of the agent's loop, by a new agent if the last one has ended.
  void run_agent(Duration elapsed) {
    now_ += elapsed;
    if (!agent_) {
      agent_ = std::make_unique<Memory>(Runner(*this, 4s), saved_);
      agent_->runner.resume(saved_.pending);
    }
    if (agent_->state.kubelet == kubelet_.generation()) {
      poll();
    } else {
      notice_kubelet();
    }
    if (agent_->runner.pending().empty()) agent_->ledger.reset();
  }

  /// Lets the plugin and the agent run undisturbed, and checks where that leads.
  void settle() {
    start_plugin();
    is_settling_ = true;
    for (int round = 0; round < 20; ++round) run_agent(200ms);
    is_settling_ = false;
    DeviceIds expected = healthy_;
    std::erase_if(expected, [&](const std::string& id) { return cordoned_.contains(id); });
    RC_ASSERT(kubelet_.healthy() == expected);
    RC_ASSERT(kubelet_.has_stream(Peer::Plugin));
    RC_ASSERT(kubelet_.calls(cordoned_.empty() ? Peer::Plugin : Peer::Proxy));
    RC_ASSERT(kubelet_.has_stream(Peer::Proxy) == !cordoned_.empty());
    RC_ASSERT(saved_.pending.empty() == cordoned_.empty());
  }

 private:
  struct SavedState {
    int kubelet = 0;
    std::set<std::string> pending;
    HealthyDevices devices;
  };

  /// What ends with the agent.
  struct Memory {
    Runner runner;
    SavedState state;
    std::optional<DeviceLedger> ledger;
    HealthyDevices shown;
    std::optional<DeviceIds> unsent_list;
    int plugin_seen = 0;
    bool is_cut_off = false;
    bool has_polled = false;
  };

  DeviceLedger& ledger() {
    if (agent_->ledger) return *agent_->ledger;
    agent_->plugin_seen = 0;
    agent_->is_cut_off = false;
    agent_->unsent_list.reset();
    return agent_->ledger.emplace(agent_->state.devices, DeviceOrder{cordoned_});
  }

  [[nodiscard]] bool shows_no_cordoned_device() const {
    return std::ranges::none_of(cordoned_, [&](const std::string& id) { return kubelet_.healthy().contains(id); });
  }

  void register_plugin() {
    kubelet_.accept(Peer::Plugin);
    repeat_list();
  }

  void send_list() {
    const DeviceIds list = kubelet::ids_of(ledger().offered());
    ledger().note_sent(now_);
    kubelet_.receive(Peer::Proxy, list);
    if (kubelet_.has_stream(Peer::Proxy)) {
      RC_ASSERT(shows_no_cordoned_device());
    } else {
      agent_->unsent_list = list;
    }
  }

  /// The plugin must keep its streams, since it may exit when one ends.
  void leave_quietly(bool leaves_list) {
    if (leaves_list) kubelet_.accept(Peer::Proxy);
    kubelet_.fail_registration();
    RC_ASSERT(!kubelet_.end_streams(Peer::Proxy));
    if (leaves_list) kubelet_.redirect_to_plugin();
  }

  void notice_kubelet() {
    SavedState& state = agent_->state;
    state.kubelet = kubelet_.generation();
    agent_->ledger.reset();
    api::Named<KubeletStarted> started;
    if (guards_restarts_ || !cordoned_.empty()) {
      std::erase_if(state.devices, [&](const auto& device) {
        return !kubelet_.checkpoint().contains(device.first) && !cordoned_.contains(device.first);
      });
      started[model_resource] = {.has_healthy_devices = !state.devices.empty(),
                                 .is_checkpoint_rewritten = kubelet_.is_checkpoint_rewritten(),
                                 .is_plugin_back = kubelet_.is_checkpoint_rewritten(),
                                 .are_devices_current = agent_->has_polled};
    }
    agent_->runner.on_kubelet_started(started);
  }

  void poll() {
    agent_->has_polled = true;
    agent_->shown = without_topology(kubelet_.healthy());
    if (agent_->runner.pending().empty()) agent_->state.devices = is_plugin_up_ ? agent_->shown : HealthyDevices{};
    std::set<std::string> ordered;
    if (!cordoned_.empty() && !agent_->state.devices.empty()) ordered.insert(model_resource);
    agent_->runner.poll(ordered, [&](const std::string&) {
      ledger().set_order({cordoned_});
      Polled polled = ledger().compare(agent_->shown, now_);
      polled.is_plugin_up = is_plugin_up_;
      polled.is_plugin_new = is_plugin_up_ && agent_->plugin_seen != plugin_starts_;
      polled.is_proxy_cut_off = agent_->is_cut_off;
      agent_->plugin_seen = is_plugin_up_ ? plugin_starts_ : 0;
      return polled;
    });
  }

  Instant now_;
  test::ModelKubelet kubelet_;
  bool guards_restarts_;
  bool is_settling_ = false;
  DeviceIds cordoned_;
  /// What the plugin calls healthy.
  DeviceIds healthy_{"a", "b", "c", "d"};
  bool is_plugin_up_ = false;
  int plugin_starts_ = 0;
  SavedState saved_;
  std::unique_ptr<Memory> agent_;
};

void disturb(WithholdingNode& node, std::string& history) {
  const auto note = [&](std::string text) {
    history += text + " ";
    return text;
  };
  switch (pick(20)) {
    case 0:
    case 1:
      note("\ntoggle the cordon of");
      return node.toggle_cordon(note(test::pick_from(changing_devices)));
    case 2:
      note("\ntoggle the health of");
      return node.toggle_health(note(test::pick_from(changing_devices)));
    case 3:
      note("\nrepeat the list");
      return node.repeat_list();
    case 4:
      note("\nend the plugin");
      return node.end_plugin();
    case 5:
    case 6:
      note("\nstart the plugin");
      return node.start_plugin();
    case 7:
      note("\nrestart kubelet");
      return node.restart_kubelet();
    case 8:
      note("\nkill the agent");
      return node.kill_agent();
    case 9:
      note("\nstop the agent");
      return node.stop_agent();
    case 10:
      note("\nsettle");
      return node.settle();
    default:
      const Duration elapsed = test::pick_from(std::array<Duration, 4>{40ms, 200ms, 700ms, 3s});
      note(fmt::format("\nrun after {} ms", elapsed.count()));
      return node.run_agent(elapsed);
  }
}

void check_histories(test::Tracking tracking) {
  for (int round = 0; round < 10; ++round) {
    const bool guards_restarts = pick(2) == 1;
    std::string history = guards_restarts ? "with the guard:" : "without the guard:";
    WithholdingNode node(tracking, guards_restarts);
    try {
      for (int count = pick(50); count > 0; --count) disturb(node, history);
      node.settle();
    } catch (...) {
      RC_LOG() << history << "\n";
      throw;
    }
  }
}

TEST(WithholdingSteps, KubeletIsHeldUpOnlyBrieflyForAPluginThatHasEnded) {
  const Polled gone{.allocatable = Allocatable::KnownDevices, .order = Order::Met};
  const Status waiting = step({.state = State::Withholding}, gone, Instant(0s), 30s).status;
  EXPECT_EQ(step(waiting, gone, Instant(2s), 30s).status.state, State::StandingIn);
  const Status expiring = step(waiting, gone, Instant(3s), 30s).status;
  EXPECT_EQ(step(expiring, SocketsSearched{}, Instant(3s), 30s).outcome, Outcome::GaveUp);
}

TEST(WithholdingSteps, AProxyThatCannotRegisterIsNotTriedAgainAtOnce) {
  const Polled unmet{.is_plugin_up = true, .allocatable = Allocatable::OtherDevices, .order = Order::Unmet};
  const Status failed = step({.state = State::Withholding}, ProxyFailed{}, Instant(0s), 30s).status;
  EXPECT_TRUE(step(failed, unmet, Instant(1s), 30s).actions.empty());
  EXPECT_EQ(step(failed, unmet, Instant(proxy_retry_time), 30s).status.state, State::AwaitingList);
}

RC_GTEST_PROP(WithholdingModel, OnAKubeletThatTracksByResourceExactlyTheHealthyUncordonedDevicesEndUpOffered, ()) {
  check_histories(test::Tracking::ByResource);
}

RC_GTEST_PROP(WithholdingModel, OnAKubeletThatTracksBySocketExactlyTheHealthyUncordonedDevicesEndUpOffered, ()) {
  check_histories(test::Tracking::BySocket);
}

}  // namespace
}  // namespace dray::agent::takeover
