#pragma once

// The state machine by which the agent takes one device-plugin resource over from its plugin, and hands it back.
// It is pure: it gets events and the time, and returns actions. docs/restarts.md has the reasons for its steps.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "os/clock.h"

namespace dray::agent::takeover {

using Instant = os::Steady::time_point;

/// How long a plugin takes from opening its socket to having registered and sent its first list of devices.
inline constexpr Duration plugin_startup_time = std::chrono::milliseconds(600);
/// How long a resource is still watched after its deadline. Kubelet drops a plugin that returns just as the proxy
/// leaves, and that plugin must be registered again.
inline constexpr Duration watch_after_deadline = std::chrono::seconds(5);
/// How often a plugin is registered again while kubelet shows none of its devices.
inline constexpr int most_hand_backs = 3;

/// In every state but Idle, the resource is listed in the state file.
enum class State : std::uint8_t {
  Idle,         ///< The agent has nothing to do with the resource.
  SavingState,  ///< The agent will register a proxy once the state file lists the resource.

  // The proxy is registered with kubelet:
  StandingIn,      ///< The plugin is away, and kubelet's calls wait.
  PluginStarting,  ///< The plugin's socket is back, and the plugin is given time to register.
  Forwarding,      ///< Kubelet's calls are passed on to the plugin, until they pause.
  ProxyExpiring,   ///< The deadline has passed, and the sockets are searched for a plugin that was not recognised.

  // No proxy is registered, but one may have been:
  AwaitingPlugin,   ///< The plugin is away.
  HandingBack,      ///< The plugin is up, and is registered again until kubelet shows its devices.
  WaitExpiring,     ///< As ProxyExpiring, since kubelet still shows devices that no known plugin serves.
  Expired,          ///< The deadline has been dealt with, and the plugin is still away.
  HandingBackLate,  ///< As HandingBack, after the deadline has been dealt with.
};

[[nodiscard]] bool has_proxy(State state);

struct Status {
  State state = State::Idle;
  /// When to stop waiting for the plugin.
  Instant deadline;
  /// When the plugin appeared or was last registered; in the two Expiring states, when the expiry was noticed.
  Instant since;
  /// How often the plugin has been registered again.
  int hand_backs = 0;

  bool operator==(const Status&) const = default;
};

/// A new kubelet listens. It has no registrations, so whatever went before is void.
struct KubeletStarted {
  /// Whether kubelet's checkpoint has the resource, and there are devices that the proxy could list as healthy.
  bool has_healthy_devices = false;
  /// The first plugin to register makes the new kubelet rewrite its checkpoint, without the other plugins' devices.
  bool is_checkpoint_rewritten = false;
  /// Whether this resource's plugin is known to have reached the new kubelet.
  bool is_plugin_back = false;
  /// False if the devices are known only from an earlier agent's state file, which may be of any age.
  bool are_devices_current = false;
  /// How long ago kubelet started.
  std::chrono::nanoseconds age{};
};
/// A new agent has found the resource in the state file.
struct AgentResumed {};
struct StateSaved {};
struct SaveFailed {};

/// What kubelet shows as allocatable for a resource.
enum class Allocatable : std::uint8_t {
  Unknown,       ///< Kubelet does not answer.
  None,          ///< No device.
  KnownDevices,  ///< The devices that the proxy lists, or would list.
  OtherDevices,  ///< Devices that only a plugin can have listed.
};

struct Polled {
  bool is_plugin_up = false;
  Allocatable allocatable = Allocatable::Unknown;
};
struct AgentStopping {
  bool is_plugin_up = false;
};

// The replies to actions:
struct ProxyFailed {};
struct CallsPaused {};
struct PluginRegistered {};
struct SocketsSearched {
  /// Whether some socket lists the resource's devices, although it cannot be identified as the plugin's.
  bool has_candidate = false;
};

using Event = std::variant<KubeletStarted, AgentResumed, StateSaved, SaveFailed, Polled, AgentStopping, ProxyFailed,
                           CallsPaused, PluginRegistered, SocketsSearched>;

enum class Action : std::uint8_t {
  RegisterProxy,    ///< Serve a proxy and register it with kubelet. Replies ProxyFailed if either fails.
  ForwardCalls,     ///< Point the proxy at the plugin. Replies CallsPaused unless kubelet is busy with the proxy.
  UnregisterProxy,  ///< Stop the proxy in such a way that kubelet keeps the resource, and the plugin its stream.
  DropResource,     ///< Stop the proxy in such a way that kubelet drops the resource's devices.
  RegisterPlugin,   ///< Register the plugin's socket with kubelet. Replies PluginRegistered, even if kubelet refuses.
  SearchSockets,    ///< Ask unidentified sockets for their devices. Replies SocketsSearched.
};

/// A decision that is logged and counted.
enum class Outcome : std::uint8_t {
  NoHealthyDevices,
  PluginAlreadyBack,
  DevicesOutdated,
  KubeletStartedLongAgo,
  HandedBack,
  HandedBackWithoutDevices,
  LeftToUnidentifiedPlugin,
  GaveUp,
};

struct Step {
  Status status;
  /// To be performed in this order.
  std::vector<Action> actions;
  /// To be reported after the actions.
  std::optional<Outcome> outcome;
};

/// `timeout` is how long to wait for a plugin. An event that means nothing in the present state changes nothing.
[[nodiscard]] Step step(const Status& status, const Event& event, Instant now, Duration timeout);

}  // namespace dray::agent::takeover
