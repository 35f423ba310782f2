// The real runner and state machine on a model of kubelet, through random restarts, failures and kills.

#include "agent/plugins/takeover_runner.h"

#include "support/property.h"

namespace dray::agent::takeover {
namespace {

using namespace std::chrono_literals;
using test::pick;

constexpr Duration plugin_timeout = 4s;
constexpr std::array resource_names{"a.com/gpu", "b.com/nic"};

struct Killed : std::exception {};

/// Whom kubelet uses for a resource.
enum class Endpoint : std::uint8_t { Nobody, Proxy, Plugin };

struct ModelResource {
  Endpoint endpoint = Endpoint::Plugin;
  bool is_plugin_up = true;
  bool is_proxy_up = false;
};

class ModelNode final : public Effects {
 public:
  ModelNode() {
    for (const char* name : resource_names) resources_[name] = {};
  }

  [[nodiscard]] Instant now() const override { return now_; }

  bool save(const std::set<std::string>& pending) override {
    maybe_kill();
    if (goes_wrong(8)) return false;
    saved_ = {kubelet_seen_, pending};
    maybe_kill();
    return true;
  }

  std::optional<Event> perform(const std::string& name, Action action) override {
    maybe_kill();
    ModelResource& resource = resources_.at(name);
    switch (action) {
      case Action::RegisterProxy:
        RC_ASSERT(saved_.kubelet == kubelet_);
        RC_ASSERT(saved_.pending.contains(name));
        return register_proxy(resource);
      case Action::ForwardCalls:
        RC_ASSERT(resource.is_proxy_up && resource.is_plugin_up);
        if (goes_wrong(2)) return std::nullopt;
        return CallsPaused{};
      case Action::UnregisterProxy:
        RC_ASSERT(resource.is_proxy_up);
        resource.is_proxy_up = false;
        if (resource.endpoint == Endpoint::Proxy) resource.endpoint = Endpoint::Nobody;
        return std::nullopt;
      case Action::DropResource:
        RC_ASSERT(!resource.is_plugin_up);
        end_proxy_stream(resource);
        return std::nullopt;
      case Action::RegisterPlugin:
        RC_ASSERT(resource.is_plugin_up && !resource.is_proxy_up);
        resource.endpoint = Endpoint::Plugin;
        return PluginRegistered{};
      case Action::SearchSockets:
        return SocketsSearched{false};
      case Action::SendList:
        RC_ASSERT(resource.is_proxy_up);
        return std::nullopt;
      case Action::AdoptList:
      case Action::HoldCalls:
      case Action::LeaveList:
        RC_FAIL("no device is withheld");
    }
    std::unreachable();
  }

  void report(const std::string& name, Outcome outcome) override {
    if (outcome == Outcome::HandedBack) RC_ASSERT(resources_.at(name).endpoint == Endpoint::Plugin);
  }

  /// A new kubelet has no registrations, and deletes the plugins' sockets.
  void restart_kubelet() {
    ++kubelet_;
    for (auto& [name, resource] : resources_) resource = {.endpoint = Endpoint::Nobody, .is_plugin_up = false};
  }

  /// A plugin registers once, at its start.
  void start_plugin(const std::string& name) {
    ModelResource& resource = resources_.at(name);
    if (!resource.is_plugin_up) resource.endpoint = Endpoint::Plugin;
    resource.is_plugin_up = true;
  }

  void crash_plugin(const std::string& name) {
    ModelResource& resource = resources_.at(name);
    resource.is_plugin_up = false;
    if (resource.endpoint == Endpoint::Plugin) resource.endpoint = Endpoint::Nobody;
  }

  /// One round of the guard's loop, by a new agent if the last one has ended.
  void run_agent(Duration elapsed) {
    now_ += elapsed;
    try {
      Runner& runner = running_agent();
      if (kubelet_seen_ == kubelet_) return runner.poll({}, [&](const std::string& name) { return observe(name); });
      kubelet_seen_ = kubelet_;
      api::Named<KubeletStarted> started;
      // The guard can miss a plugin that registers at the same moment.
      for (const auto& [name, resource] : resources_)
        started[name] = {.has_healthy_devices = true, .is_plugin_back = resource.is_plugin_up && !goes_wrong(2)};
      runner.on_kubelet_started(started);
    } catch (const Killed&) {
      kill_agent();
    }
  }

  void stop_agent() {
    try {
      if (runner_ && kubelet_seen_ == kubelet_)
        runner_->stop([&](const std::string& name) { return AgentStopping{resources_.at(name).is_plugin_up}; });
      kill_agent();
    } catch (const Killed&) {
      kill_agent();
    }
  }

  void kill_agent() {
    runner_.reset();
    for (auto& [name, resource] : resources_) end_proxy_stream(resource);
  }

  void end_failures() { has_failures_ = false; }

  void assert_everything_is_handed_back() const {
    RC_ASSERT(saved_.pending.empty());
    for (const auto& [name, resource] : resources_) {
      RC_ASSERT(resource.endpoint == Endpoint::Plugin);
      RC_ASSERT(!resource.is_proxy_up);
    }
  }

 private:
  struct SavedState {
    int kubelet = 0;
    std::set<std::string> pending;
  };

  [[nodiscard]] bool goes_wrong(int one_in) const { return has_failures_ && pick(one_in) == one_in - 1; }

  void maybe_kill() const {
    if (goes_wrong(15)) throw Killed();
  }

  /// At the end of the proxy's stream, kubelet disconnects whoever registered last, even the plugin.
  static void end_proxy_stream(ModelResource& resource) {
    if (resource.is_proxy_up) resource.endpoint = Endpoint::Nobody;
    resource.is_proxy_up = false;
  }

  /// A registration that fails for the agent may still have reached kubelet.
  std::optional<Event> register_proxy(ModelResource& resource) const {
    RC_ASSERT(!resource.is_proxy_up);
    resource.is_proxy_up = true;
    resource.endpoint = Endpoint::Proxy;
    if (!goes_wrong(6)) return std::nullopt;
    end_proxy_stream(resource);
    return ProxyFailed{};
  }

  Runner& running_agent() {
    if (!runner_) {
      runner_ = std::make_unique<Runner>(*this, plugin_timeout);
      kubelet_seen_ = saved_.kubelet;
      runner_->resume(saved_.pending);
    }
    return *runner_;
  }

  [[nodiscard]] Polled observe(const std::string& name) const {
    const ModelResource& resource = resources_.at(name);
    if (goes_wrong(5)) return {resource.is_plugin_up, Allocatable::Unknown};
    // Kubelet can go on showing the devices of an endpoint that has gone.
    const bool shows_devices = resource.endpoint != Endpoint::Nobody || goes_wrong(3);
    return {resource.is_plugin_up, shows_devices ? Allocatable::KnownDevices : Allocatable::None};
  }

  Instant now_;
  bool has_failures_ = true;
  int kubelet_ = 0;
  api::Named<ModelResource> resources_;
  SavedState saved_;
  /// These two are the agent's memory.
  std::unique_ptr<Runner> runner_;
  int kubelet_seen_ = 0;
};

void make_something_happen(ModelNode& node) {
  const std::string name = test::pick_from(resource_names);
  switch (pick(16)) {
    case 0:
      return node.restart_kubelet();
    case 1:
    case 2:
      return node.start_plugin(name);
    case 3:
      return node.crash_plugin(name);
    case 4:
      return node.kill_agent();
    case 5:
      return node.stop_agent();
    default:
      return node.run_agent(test::pick_from(std::array<Duration, 4>{200ms, 700ms, 700ms, 3s}));
  }
}

RC_GTEST_PROP(TakeoverRunner, NeverRegistersBeforeSavingAndAlwaysHandsBack, ()) {
  for (int history = 0; history < 5; ++history) {
    ModelNode node;
    node.restart_kubelet();
    for (int count = pick(50); count > 0; --count) make_something_happen(node);

    node.end_failures();
    for (const char* name : resource_names) node.start_plugin(name);
    for (int round = 0; round < 20; ++round) node.run_agent(200ms);
    node.assert_everything_is_handed_back();
  }
}

}  // namespace
}  // namespace dray::agent::takeover
