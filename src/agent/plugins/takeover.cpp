#include "agent/plugins/takeover.h"

#include <utility>

namespace dray::agent::takeover {
namespace {

using enum State;
using enum Action;

std::optional<Outcome> reason_to_stand_aside(const KubeletStarted& kubelet, Duration timeout) {
  if (!kubelet.has_healthy_devices) return Outcome::NoHealthyDevices;
  if (kubelet.is_plugin_back) return Outcome::PluginAlreadyBack;
  if (kubelet.is_checkpoint_rewritten && !kubelet.are_devices_current) return Outcome::DevicesOutdated;
  if (std::chrono::ceil<Duration>(kubelet.age) > timeout) return Outcome::KubeletStartedLongAgo;
  return std::nullopt;
}

bool shows_devices(Allocatable allocatable) {
  return allocatable == Allocatable::KnownDevices || allocatable == Allocatable::OtherDevices;
}

/// Works out one step from a copy of the status, with an overload for each event.
class Transition {
 public:
  Transition(const Status& status, Instant now, Duration timeout) : status_(status), now_(now), timeout_(timeout) {}

  Step operator()(const KubeletStarted& kubelet) const {
    if (const auto reason = reason_to_stand_aside(kubelet, timeout_)) return {.outcome = reason};
    return {.status = {.state = SavingState}};
  }

  Step operator()(AgentResumed) const {
    if (status_.state != Idle) return stay();
    return {.status = {.state = AwaitingPlugin, .deadline = now_ + timeout_}};
  }

  /// Register only once the state file is saved, or a restarted agent could not hand the resource back.
  Step operator()(StateSaved) const {
    if (status_.state != SavingState) return stay();
    return {.status = {.state = StandingIn, .deadline = now_ + timeout_}, .actions = {RegisterProxy}};
  }

  Step operator()(SaveFailed) const { return status_.state == SavingState ? Step{} : stay(); }

  /// Kubelet may have accepted a registration that seemed to fail, so the plugin is still handed the resource back.
  Step operator()(ProxyFailed) const { return status_.state == StandingIn ? go_to(AwaitingPlugin) : stay(); }

  Step operator()(const Polled& poll) {
    return poll.is_plugin_up ? with_plugin(poll.allocatable) : without_plugin(poll.allocatable);
  }

  Step operator()(CallsPaused) const { return status_.state == Forwarding ? hand_back() : stay(); }

  Step operator()(PluginRegistered) {
    if (status_.state != HandingBack && status_.state != HandingBackLate) return stay();
    ++status_.hand_backs;
    status_.since = now_;
    return stay();
  }

  Step operator()(const SocketsSearched& search) {
    if (status_.state != ProxyExpiring && status_.state != WaitExpiring) return stay();
    return search.has_candidate ? leave_to_unidentified_plugin() : give_up();
  }

  /// The resource stays in the state file either way, so the next agent finishes the hand-back.
  Step operator()(const AgentStopping& stopping) const {
    return has_proxy(status_.state) && stopping.is_plugin_up ? hand_back() : stay();
  }

 private:
  [[nodiscard]] Step stay() const { return {.status = status_}; }

  [[nodiscard]] Step go_to(State state, std::vector<Action> actions = {},
                           std::optional<Outcome> outcome = std::nullopt) const {
    Status next = status_;
    next.state = state;
    return {next, std::move(actions), outcome};
  }

  [[nodiscard]] Step hand_back() const { return go_to(HandingBack, {UnregisterProxy, RegisterPlugin}); }

  [[nodiscard]] bool is_watch_over(Instant time) const { return time >= status_.deadline + watch_after_deadline; }

  Step with_plugin(Allocatable allocatable) {
    const bool is_starting = now_ < status_.since + plugin_startup_time;
    switch (status_.state) {
      case StandingIn:
        return notice_plugin(PluginStarting);
      case AwaitingPlugin:
        return notice_plugin(HandingBack);
      case Expired:
        return notice_plugin(HandingBackLate);
      case PluginStarting:
      case Forwarding:
        return is_starting ? stay() : go_to(Forwarding, {ForwardCalls});
      case HandingBack:
      case HandingBackLate:
        return is_starting ? stay() : confirm_hand_back(allocatable);
      case Idle:
      case SavingState:
      case ProxyExpiring:
      case WaitExpiring:
        return stay();
    }
    std::unreachable();
  }

  Step notice_plugin(State next) {
    status_.since = now_;
    return go_to(next);
  }

  /// Kubelet may show the devices of a proxy that has gone, so they prove nothing until the plugin has been registered.
  [[nodiscard]] Step confirm_hand_back(Allocatable allocatable) const {
    if (shows_devices(allocatable) && status_.hand_backs > 0) return go_to(Idle, {}, Outcome::HandedBack);
    if (status_.hand_backs == most_hand_backs) return go_to(Idle, {}, Outcome::HandedBackWithoutDevices);
    return go_to(status_.state, {RegisterPlugin});
  }

  Step without_plugin(Allocatable allocatable) {
    // Only kubelet's answer shows a plugin that has taken over unrecognised, so without an answer the wait is longer.
    const bool is_due = allocatable == Allocatable::Unknown ? is_watch_over(now_) : now_ >= status_.deadline;
    switch (status_.state) {
      case StandingIn:
      case PluginStarting:
      case Forwarding:
        return is_due ? expire(ProxyExpiring, allocatable) : go_to(StandingIn);
      case AwaitingPlugin:
      case HandingBack:
        if (is_due && shows_devices(allocatable)) return expire(WaitExpiring, allocatable);
        return go_to(is_watch_over(now_) ? Idle : AwaitingPlugin);
      case Expired:
      case HandingBackLate:
        return go_to(is_watch_over(now_) ? Idle : Expired);
      case Idle:
      case SavingState:
      case ProxyExpiring:
      case WaitExpiring:
        return stay();
    }
    std::unreachable();
  }

  /// A search can disturb a plugin, so it is made only when kubelet's answer leaves open whether one has taken over.
  Step expire(State expiring, Allocatable allocatable) {
    status_.state = expiring;
    status_.since = now_;
    if (allocatable == Allocatable::OtherDevices) return leave_to_unidentified_plugin();
    return go_to(expiring, {SearchSockets});
  }

  [[nodiscard]] State after_expiry() const { return is_watch_over(status_.since) ? Idle : Expired; }

  [[nodiscard]] Step leave_to_unidentified_plugin() const {
    if (has_proxy(status_.state)) return go_to(after_expiry(), {UnregisterProxy}, Outcome::LeftToUnidentifiedPlugin);
    return go_to(after_expiry(), {}, Outcome::LeftToUnidentifiedPlugin);
  }

  Step give_up() {
    const State next = after_expiry();
    if (has_proxy(status_.state)) return go_to(next, {DropResource}, Outcome::GaveUp);
    // Kubelet drops devices only when a stream ends, so a proxy is registered just to be stopped again.
    status_.deadline = now_ + timeout_;
    return go_to(next, {RegisterProxy, DropResource}, Outcome::GaveUp);
  }

  Status status_;
  Instant now_;
  Duration timeout_;
};

}  // namespace

bool has_proxy(State state) {
  return state == StandingIn || state == PluginStarting || state == Forwarding || state == ProxyExpiring;
}

Step step(const Status& status, const Event& event, Instant now, Duration timeout) {
  return std::visit(Transition(status, now, timeout), event);
}

}  // namespace dray::agent::takeover
