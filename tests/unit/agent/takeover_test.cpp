// The transitions of the state machine that takes a device-plugin resource over and hands it back.

#include "agent/plugins/takeover.h"

#include "agent/plugins/device_ledger.h"
#include "support/testing.h"

namespace dray::agent::takeover {
namespace {

using namespace std::chrono_literals;
using enum State;
using enum Action;
using enum Allocatable;

constexpr Duration timeout = 30s;

Instant at(Duration time) { return Instant(time); }

/// The deadline is at 30 s, the watch ends at 35 s, and the plugin was first seen at 10 s.
Status in(State state, int hand_backs = 0) { return {state, at(timeout), at(10s), hand_backs}; }

Polled plugin_up(Allocatable allocatable = KnownDevices) { return {true, allocatable}; }
Polled plugin_away(Allocatable allocatable = KnownDevices) { return {false, allocatable}; }

struct Row {
  const char* name;
  Status from;
  Event event;
  Duration time;
  State to;
  std::vector<Action> actions;
  std::optional<Outcome> outcome;
};

void check(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    const Step next = step(row.from, row.event, at(row.time), timeout);
    EXPECT_EQ(next.status.state, row.to) << row.name;
    EXPECT_EQ(next.actions, row.actions) << row.name;
    EXPECT_EQ(next.outcome, row.outcome) << row.name;
  }
}

TEST(Takeover, StandsAsideUnlessItKnowsTheHealthyDevicesAndComesFirst) {
  const auto started = [](KubeletStarted kubelet) {
    kubelet.has_healthy_devices = true;
    return kubelet;
  };
  check({
      {"a plain restart", {}, started({}), 0s, SavingState},
      {"a restart during a takeover", in(Forwarding), started({}), 0s, SavingState},
      {"no devices", in(StandingIn), KubeletStarted{}, 0s, Idle, {}, Outcome::NoHealthyDevices},
      {"the plugin is first", {}, started({.is_plugin_back = true}), 0s, Idle, {}, Outcome::PluginAlreadyBack},
      {"old devices", {}, started({.is_checkpoint_rewritten = true}), 0s, Idle, {}, Outcome::DevicesOutdated},
      {"current devices", {}, started({.is_checkpoint_rewritten = true, .are_devices_current = true}), 0s, SavingState},
      {"just in time", {}, started({.age = timeout}), 0s, SavingState},
      {"too late", {}, started({.age = timeout + 1ns}), 0s, Idle, {}, Outcome::KubeletStartedLongAgo},
  });
}

TEST(Takeover, RegistersOnlyOnceTheStateIsSaved) {
  check({
      {"saved", in(SavingState), StateSaved{}, 0s, StandingIn, {RegisterProxy, SendList}},
      {"not saved", in(SavingState), SaveFailed{}, 0s, Idle},
      {"a poll before the save", in(SavingState), plugin_away(), 40s, SavingState},
      {"a save of something else", {}, StateSaved{}, 0s, Idle},
      {"a failed registration", in(StandingIn), ProxyFailed{}, 0s, AwaitingPlugin},
      {"a new agent", {}, AgentResumed{}, 0s, AwaitingPlugin},
  });
}

TEST(Takeover, HandsBackOnceThePluginHasStartedAndCallsPause) {
  const std::vector hand_back{UnregisterProxy, RegisterPlugin};
  check({
      {"still away", in(StandingIn), plugin_away(), 29s, StandingIn},
      {"back", in(StandingIn), plugin_up(), 10s, PluginStarting},
      {"starting", in(PluginStarting), plugin_up(), 10599ms, PluginStarting},
      {"started", in(PluginStarting), plugin_up(), 10600ms, Forwarding, {ForwardCalls}},
      {"busy past the deadline", in(Forwarding), plugin_up(), 60s, Forwarding, {ForwardCalls}},
      {"crashed while starting", in(PluginStarting), plugin_away(), 11s, StandingIn},
      {"crashed during calls", in(Forwarding), plugin_away(), 11s, StandingIn},
      {"calls pause", in(Forwarding), CallsPaused{}, 11s, HandingBack, hand_back},
      {"too soon to tell", in(HandingBack, 1), plugin_up(), 10599ms, HandingBack},
      {"confirmed", in(HandingBack, 1), plugin_up(), 11s, Idle, {}, Outcome::HandedBack},
      {"not confirmed", in(HandingBack, 2), plugin_up(None), 11s, HandingBack, {RegisterPlugin}},
      {"never confirmed", in(HandingBack, 3), plugin_up(Unknown), 11s, Idle, {}, Outcome::HandedBackWithoutDevices},
      {"back without a proxy", in(AwaitingPlugin), plugin_up(), 10s, HandingBack},
      {"not yet registered", in(HandingBack), plugin_up(), 11s, HandingBack, {RegisterPlugin}},
      {"crashed after the hand-back", in(HandingBack, 1), plugin_away(), 11s, AwaitingPlugin},
      {"stopping with the plugin", in(PluginStarting), AgentStopping{true}, 10s, HandingBack, hand_back},
      {"stopping without it", in(StandingIn), AgentStopping{false}, 10s, StandingIn},
      {"stopping without a proxy", in(HandingBack), AgentStopping{true}, 10s, HandingBack},
  });
}

TEST(Takeover, AtTheDeadlineDropsTheResourceUnlessSomePluginHasIt) {
  constexpr Outcome left = Outcome::LeftToUnidentifiedPlugin;
  const Status noticed_late{ProxyExpiring, at(timeout), at(35s)};
  check({
      {"due", in(StandingIn), plugin_away(), 30s, ProxyExpiring, {SearchSockets}},
      {"kubelet is silent", in(StandingIn), plugin_away(Unknown), 34s, StandingIn},
      {"and stays so", in(StandingIn), plugin_away(Unknown), 35s, ProxyExpiring, {SearchSockets}},
      {"other devices", in(StandingIn), plugin_away(OtherDevices), 30s, Expired, {UnregisterProxy}, left},
      {"a candidate", in(ProxyExpiring), SocketsSearched{true}, 30s, Expired, {UnregisterProxy}, left},
      {"no candidate", in(ProxyExpiring), SocketsSearched{false}, 30s, Expired, {DropResource}, Outcome::GaveUp},
      {"after the watch", noticed_late, SocketsSearched{false}, 35s, Idle, {DropResource}, Outcome::GaveUp},
      {"nothing to drop", in(AwaitingPlugin), plugin_away(None), 34s, AwaitingPlugin},
      {"nothing more to await", in(AwaitingPlugin), plugin_away(None), 35s, Idle},
      {"devices without a proxy", in(AwaitingPlugin), plugin_away(), 30s, WaitExpiring, {SearchSockets}},
      {"that are a plugin's", in(WaitExpiring), SocketsSearched{true}, 30s, Expired, {}, left},
      {"or not", in(WaitExpiring), SocketsSearched{}, 30s, Expired, {RegisterProxy, DropResource}, Outcome::GaveUp},
      {"gives up once", in(Expired), plugin_away(), 34s, Expired},
      {"back after all", in(Expired), plugin_up(), 34s, HandingBackLate},
      {"and registered", in(HandingBackLate), plugin_up(), 34s, HandingBackLate, {RegisterPlugin}},
      {"and away again", in(HandingBackLate, 1), plugin_away(), 34s, Expired},
      {"the watch ends", in(Expired), plugin_away(), 35s, Idle},
  });
}

/// A poll while the plugin is up and some device is to be withheld.
Polled ordered(Allocatable allocatable = KnownDevices, Order order = Order::Met) { return {true, allocatable, order}; }

TEST(Takeover, WithholdsOnceTheStateIsSavedAndAnswersEachListOfThePlugin) {
  const std::vector ask{RegisterPlugin, RegisterProxy, ForwardCalls};
  const Polled new_list = ordered(OtherDevices, Order::Unmet);
  Polled new_health = new_list;
  new_health.has_health_changed = true;
  Status reclaimed = in(Withholding);
  reclaimed.reclaims = most_reclaims;
  check({
      {"an order", {}, ordered(KnownDevices, Order::Unmet), 0s, SavingOrder, {AdoptList}},
      {"kubelet is silent", {}, ordered(Unknown), 0s, Idle},
      {"saved", in(SavingOrder), StateSaved{}, 0s, Withholding, {RegisterProxy, ForwardCalls, SendList}},
      {"not saved", in(SavingOrder), SaveFailed{}, 0s, Idle},
      {"in force", in(Withholding), ordered(), 60s, Withholding},
      {"another card", in(Withholding), ordered(KnownDevices, Order::Unmet), 20s, Withholding, {SendList}},
      {"in doubt", in(Withholding), ordered(KnownDevices, Order::InDoubt), 20s, AwaitingList, ask},
      {"a list", in(Withholding), new_list, 20s, Withholding, {AdoptList, SendList, RegisterProxy, ForwardCalls}},
      {"one of many", reclaimed, new_list, 20s, Withholding, {AdoptList, SendList, ForwardCalls}},
      {"a change in health", in(Withholding), new_health, 20s, Settling, {AdoptList, RegisterProxy, ForwardCalls}},
      {"more may come", in(Settling), ordered(KnownDevices, Order::Unmet), 10099ms, Settling},
      {"none has", in(Settling), ordered(KnownDevices, Order::Unmet), 10100ms, Withholding, {SendList}},
      {"a list was left", in(AwaitingPlugin), ordered(), 20s, Withholding, {RegisterProxy, ForwardCalls}},
      {"none was", in(AwaitingPlugin), ordered(None, Order::Unmet), 20s, AwaitingList, ask},
      {"the order ends", in(Withholding), plugin_up(), 20s, Forwarding, {RegisterPlugin}},
  });
}

TEST(Takeover, WhileWithholdingStandsInForThePluginAndLeavesItsListBehind) {
  const Polled cut_off{false, None, Order::Unmet};
  const std::vector stand_in{HoldCalls, RegisterProxy, SendList};
  Status repeating = in(Withholding);
  repeating.plugin_repeats_list = true;
  check({
      {"the plugin ends", in(Withholding), cut_off, 60s, StandingIn, stand_in, Outcome::PluginLost},
      {"and stays away", in(StandingIn), cut_off, 30s, ProxyExpiring, {SearchSockets}},
      {"or returns", in(StandingIn), ordered(), 20s, PluginStarting},
      {"stopping",
       in(Withholding),
       AgentStopping{true, true},
       20s,
       AwaitingPlugin,
       {LeaveList},
       Outcome::LeftListInForce},
      {"the list would not last", repeating, AgentStopping{true, true}, 20s, Withholding, {}, Outcome::FailedClosed},
      {"no plugin to call", in(StandingIn), AgentStopping{false, true}, 20s, StandingIn, {}, Outcome::FailedClosed},
  });
}

TEST(DeviceLedger, AListThatCouldBeThePluginsOrAnOldOneOfTheProxysIsNotBelieved) {
  const kubelet::HealthyDevices only_a{{"a", ""}};
  DeviceLedger ledger({{"a", ""}, {"cordoned", ""}}, {.withheld = {"cordoned"}});
  ledger.note_sent(at(0s));
  EXPECT_EQ(ledger.compare(only_a, at(10ms)).order, Order::Met);
  ledger.adopt({{"a", ""}, {"b", ""}, {"cordoned", ""}}, at(100ms));
  ledger.note_sent(at(200ms));
  EXPECT_EQ(ledger.compare(only_a, at(300ms)).order, Order::InDoubt);
  EXPECT_EQ(ledger.compare(only_a, at(2s)).allocatable, OtherDevices);
}

TEST(DeviceLedger, NorIsOneThatLacksADeviceWhichHasJustBeenReturned) {
  const kubelet::HealthyDevices all{{"a", ""}, {"b", ""}, {"c", ""}};
  DeviceLedger ledger(all, {.withheld = {"a"}});
  ledger.set_order({.withheld = {"b"}});
  ledger.adopt(all, at(0s));
  ledger.note_sent(at(0s));
  EXPECT_EQ(ledger.compare(kubelet::HealthyDevices{{"b", ""}, {"c", ""}}, at(100ms)).order, Order::InDoubt);
}

TEST(Takeover, TimesRunFromTheLatestRegistration) {
  const auto after = [](const Status& status, const Event& event) {
    return step(status, event, at(20s), timeout).status;
  };
  EXPECT_EQ(after(in(SavingState), StateSaved{}).deadline, at(50s));
  EXPECT_EQ(after({}, AgentResumed{}).deadline, at(50s));
  EXPECT_EQ(after(in(WaitExpiring), SocketsSearched{}).deadline, at(50s));
  EXPECT_EQ(after(in(StandingIn), plugin_up()).since, at(20s));
  EXPECT_EQ(after(in(HandingBack, 1), PluginRegistered{}), (Status{HandingBack, at(timeout), at(20s), 2}));
}

}  // namespace
}  // namespace dray::agent::takeover
