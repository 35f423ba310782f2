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

bool is_withholding(State state) { return state == Withholding || state == AwaitingList || state == Settling; }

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
    if (status_.state == SavingState)
      return {.status = {.state = StandingIn, .deadline = now_ + timeout_}, .actions = {RegisterProxy, SendList}};
    if (status_.state == SavingOrder)
      return {.status = {.state = Withholding, .since = now_}, .actions = {RegisterProxy, ForwardCalls, SendList}};
    return stay();
  }

  Step operator()(SaveFailed) const {
    return status_.state == SavingState || status_.state == SavingOrder ? Step{} : stay();
  }

  /// Kubelet may have accepted a registration that seemed to fail, so the plugin is still handed the resource back.
  Step operator()(ProxyFailed) {
    if (is_withholding(status_.state)) {
      status_.deadline = now_ + timeout_;
      status_.retry_at = now_ + proxy_retry_time;
    }
    return has_proxy(status_.state) ? go_to(AwaitingPlugin) : stay();
  }

  Step operator()(const Polled& poll) {
    if (poll.order != Order::None) return poll.is_plugin_up ? withhold(poll) : withhold_without_plugin(poll);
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

  /// The resource stays in the state file either way, so the next agent goes on, or finishes the hand-back.
  Step operator()(const AgentStopping& stopping) const {
    if (!has_proxy(status_.state)) return stay();
    if (!stopping.has_order) return stopping.is_plugin_up ? hand_back() : stay();
    const bool will_list_last = status_.state == Withholding && !status_.plugin_repeats_list;
    if (will_list_last && stopping.is_plugin_up) return go_to(AwaitingPlugin, {LeaveList}, Outcome::LeftListInForce);
    return go_to(status_.state, {}, Outcome::FailedClosed);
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
      case Withholding:
      case AwaitingList:
      case Settling:
        // The plugin takes kubelet's calls before the proxy leaves, so that none of them fails.
        return {.status = {.state = Forwarding, .deadline = now_ + timeout_}, .actions = {RegisterPlugin}};
      case Idle:
      case SavingState:
      case SavingOrder:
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
      case Withholding:
      case AwaitingList:
      case Settling:
        return {.status = {.state = StandingIn, .deadline = now_}, .actions = {HoldCalls}};
      case Idle:
      case SavingState:
      case SavingOrder:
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

  /// A poll while devices are to be withheld, and the plugin is up.
  Step withhold(const Polled& poll) {
    const bool has_plugin_returned = status_.state == StandingIn || (has_proxy(status_.state) && poll.is_plugin_new);
    if (has_plugin_returned) status_ = {.state = PluginStarting, .deadline = now_ + timeout_, .since = now_};
    if (poll.allocatable == Allocatable::Unknown) return stay();
    switch (status_.state) {
      case Idle:
        return shows_devices(poll.allocatable) ? go_to(SavingOrder, {AdoptList}) : stay();
      case AwaitingPlugin:
        if (now_ < status_.retry_at) return stay();
        status_ = {};
        // If an earlier agent's list is still in force, asking for the plugin's would only expose the withheld devices.
        if (poll.order == Order::Met && poll.allocatable == Allocatable::KnownDevices)
          return begin_withholding({RegisterProxy, ForwardCalls});
        return ask_for_list();
      case HandingBack:
      case Expired:
      case HandingBackLate:
      case Forwarding:
        status_ = {};
        return ask_for_list();
      case PluginStarting:
      case AwaitingList:
      case Settling:
      case Withholding:
        if (poll.allocatable == Allocatable::OtherDevices) return answer_list(poll);
        return poll.is_proxy_cut_off ? ask_for_list() : without_new_list(poll);
      case StandingIn:
      case SavingState:
      case SavingOrder:
      case ProxyExpiring:
      case WaitExpiring:
        return stay();
    }
    std::unreachable();
  }

  /// The agent never opens a stream of its own: a plugin may exit when that ends, or lose a health event to it.
  Step ask_for_list() {
    status_.since = now_;
    return go_to(AwaitingList, {RegisterPlugin, RegisterProxy, ForwardCalls});
  }

  /// The plugin's list has replaced the proxy's.
  Step answer_list(const Polled& poll) {
    std::vector actions{AdoptList};
    if (!poll.has_health_changed) actions.push_back(SendList);
    if (status_.reclaims < most_reclaims || poll.is_proxy_cut_off) {
      ++status_.reclaims;
      actions.push_back(RegisterProxy);
    }
    actions.push_back(ForwardCalls);
    const bool is_repeat = status_.state == Withholding && !poll.has_health_changed;
    if (is_repeat && now_ >= status_.since + first_repeat_time) status_.plugin_repeats_list = true;
    if (!is_repeat) status_.since = now_;
    return go_to(poll.has_health_changed ? Settling : Withholding, std::move(actions));
  }

  /// A plugin's list cannot be told from the proxy's if the two are equal, nor from a lost endpoint if it is empty.
  Step without_new_list(const Polled& poll) {
    const Duration wait = status_.state == Settling ? settling_time : plugin_startup_time;
    if (status_.state != Withholding && now_ < status_.since + wait) return stay();
    if (status_.state == AwaitingList) return begin_withholding({AdoptList});
    if (status_.state == PluginStarting || poll.allocatable == Allocatable::None || poll.order == Order::InDoubt)
      return ask_for_list();
    std::vector<Action> actions;
    if (poll.order == Order::Unmet) actions.push_back(SendList);
    return status_.state == Settling ? begin_withholding(std::move(actions)) : go_to(Withholding, std::move(actions));
  }

  Step begin_withholding(std::vector<Action> actions) {
    status_.since = now_;
    return go_to(Withholding, std::move(actions));
  }

  /// The proxy stands in for a plugin that restarts quickly, so that kubelet rejects no pod meanwhile.
  Step withhold_without_plugin(const Polled& poll) {
    const bool is_plugin_lost = is_withholding(status_.state);
    if (is_plugin_lost) status_ = {.state = StandingIn, .deadline = now_ + lost_plugin_timeout(timeout_)};
    if (!has_proxy(status_.state) || now_ >= status_.deadline) return without_plugin(poll.allocatable);

    std::vector actions{HoldCalls};
    if (poll.allocatable == Allocatable::OtherDevices) {
      actions.insert(actions.end(), {AdoptList, SendList});
    } else if (poll.allocatable != Allocatable::Unknown) {
      // Kubelet disconnects the proxy when the plugin's stream ends.
      const bool is_cut_off = poll.is_proxy_cut_off || poll.allocatable == Allocatable::None;
      if (is_cut_off) actions.push_back(RegisterProxy);
      if (is_cut_off || poll.order != Order::Met) actions.push_back(SendList);
    }
    return go_to(StandingIn, std::move(actions), is_plugin_lost ? std::optional(Outcome::PluginLost) : std::nullopt);
  }

  Status status_;
  Instant now_;
  Duration timeout_;
};

}  // namespace

bool has_proxy(State state) {
  return state == StandingIn || state == PluginStarting || state == Forwarding || state == ProxyExpiring ||
         is_withholding(state);
}

Step step(const Status& status, const Event& event, Instant now, Duration timeout) {
  return std::visit(Transition(status, now, timeout), event);
}

}  // namespace dray::agent::takeover
