#pragma once

// The state machine by which the agent takes one device-plugin resource over from its plugin, and hands it back.
// It does so for the length of a kubelet restart, and for as long as some of the resource's devices are withheld.
// It is pure: it gets events and the time, and returns actions. docs/restarts.md and docs/withholding.md have the
// reasons for its steps.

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
/// How long a plugin must be quiet after a change in health before the proxy answers. Such changes come in bursts, and
/// a list that the proxy replaces before it has read it is lost.
inline constexpr Duration settling_time = std::chrono::milliseconds(100);
/// After how many of a plugin's lists the proxy registers again. A list may mean that the plugin has registered, but
/// each registration costs a stream.
inline constexpr int most_reclaims = 3;
/// A plugin that sends an unchanged list this long after withholding began is taken to do so regularly.
inline constexpr Duration first_repeat_time = std::chrono::seconds(1);
/// How long the agent waits after a proxy has failed to register, since each attempt costs the plugin a stream.
inline constexpr Duration proxy_retry_time = std::chrono::seconds(10);

/// How long kubelet's calls wait for a plugin that ends while kubelet runs on. A waiting call holds up all of kubelet's
/// pods, so it would keep a plugin's new pod from starting.
[[nodiscard]] constexpr Duration lost_plugin_timeout(Duration timeout) { return timeout / 10; }

/// In every state but Idle, the resource is listed in the state file.
enum class State : std::uint8_t {
  Idle,         ///< The agent has nothing to do with the resource.
  SavingState,  ///< The agent will stand in once the state file lists the resource.
  SavingOrder,  ///< The agent will withhold devices once the state file lists the resource.

  // The proxy is registered with kubelet:
  StandingIn,      ///< The plugin is away, and kubelet's calls wait.
  PluginStarting,  ///< The plugin's socket is back, and the plugin is given time to register.
  Forwarding,      ///< Kubelet's calls are passed on to the plugin, until they pause.
  ProxyExpiring,   ///< The deadline has passed, and the sockets are searched for a plugin that was not recognised.
  Withholding,     ///< Kubelet has the proxy's list, and its calls are passed on to the plugin.
  AwaitingList,    ///< As Withholding, but the plugin has been registered again so that it sends kubelet its list.
  Settling,        ///< As Withholding, but the plugin has reported a change in health, and may report more.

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
  /// When the plugin appeared or was last registered; in the two Expiring states, when the expiry was noticed; in
  /// Withholding and Settling, when that state began.
  Instant since;
  /// How often the plugin has been registered again.
  int hand_backs = 0;
  /// How often the proxy has registered again in answer to this plugin's lists.
  int reclaims = 0;
  /// The plugin sends its list again although nothing has changed.
  bool plugin_repeats_list = false;
  /// In AwaitingPlugin: when a proxy that has failed may be tried again.
  Instant retry_at;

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
  None,          ///< No device, although the proxy lists some, or would.
  KnownEmpty,    ///< No device, and the proxy lists none.
  KnownDevices,  ///< The devices that the proxy lists, or would list.
  OtherDevices,  ///< Devices that only a plugin can have listed.
};

/// How the devices that are to be withheld compare with what kubelet shows.
enum class Order : std::uint8_t {
  None,     ///< No device is to be withheld.
  Met,      ///< Kubelet shows the list that the proxy would send.
  Unmet,    ///< Kubelet shows another list.
  InDoubt,  ///< Only a new list from the plugin can tell which devices are healthy.
};

struct Polled {
  bool is_plugin_up = false;
  Allocatable allocatable = Allocatable::Unknown;
  Order order = Order::None;
  /// Whether kubelet shows other devices than the plugin last called healthy.
  bool has_health_changed = false;
  /// Whether the plugin has made a new socket since the last poll.
  bool is_plugin_new = false;
  /// Whether kubelet has ended a stream of the proxy since the proxy last registered.
  bool is_proxy_cut_off = false;
};
struct AgentStopping {
  bool is_plugin_up = false;
  bool has_order = false;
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
  RegisterProxy,    ///< Make the proxy the target of kubelet's calls. Replies ProxyFailed, and stops it, on failure.
  AdoptList,        ///< Take what kubelet shows for the plugin's own list.
  SendList,         ///< Send kubelet the plugin's list, with the withheld devices as unhealthy.
  HoldCalls,        ///< Let kubelet's calls wait.
  ForwardCalls,     ///< Point the proxy at the plugin. Replies CallsPaused unless kubelet is busy with the proxy.
  UnregisterProxy,  ///< Stop the proxy in such a way that kubelet keeps the resource, and the plugin its stream.
  DropResource,     ///< Stop the proxy in such a way that kubelet drops the resource's devices.
  LeaveList,        ///< Stop the proxy in such a way that kubelet keeps its list, and calls the plugin instead.
  RegisterPlugin,   ///< Have kubelet call the plugin, and ask it for its list. Replies PluginRegistered on success.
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
  PluginLost,
  LeftListInForce,
  FailedClosed,
};

struct Step {
  Status status;
  /// To be performed in this order. After a reply of ProxyFailed, the rest are left out.
  std::vector<Action> actions;
  /// To be reported after the actions.
  std::optional<Outcome> outcome;
};

/// `timeout` is how long to wait for a plugin. An event that means nothing in the present state changes nothing.
[[nodiscard]] Step step(const Status& status, const Event& event, Instant now, Duration timeout);

}  // namespace dray::agent::takeover
