// The parts of a repair that need no cluster: its state machine, its look for a card's users, and its commands.

#include "agent/repair/card_users.h"
#include "agent/repair/order_machine.h"
#include "agent/repair/repair_commands.h"
#include "support/agent.h"
#include "support/property.h"

namespace dray::test {
namespace {

namespace orders = agent::orders;
using orders::Action;
using orders::Polled;
using orders::State;
using os::CommandEnd;
using os::CommandResult;

orders::Settings all_allowed() {
  return {.allows_reset = true,
          .allows_reboot = true,
          .has_verify_command = true,
          .boot_id = "now",
          .release_timeout = 1min,
          .retry_interval = 10s,
          .settle_time = 2min,
          .verify_timeout = 20min};
}

struct Row {
  State from;
  orders::Event event;
  State to;
  Action action = Action::None;
  Duration elapsed{};
};

void expect_rows(const api::RepairOrder& order, const orders::Settings& settings, const std::vector<Row>& rows) {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    const orders::Status status{.state = row.from, .unsettled_since = orders::Instant()};
    const auto next = orders::step(order, status, row.event, settings, orders::Instant() + row.elapsed);
    EXPECT_EQ(next.status.state, row.to) << "row " << index;
    EXPECT_EQ(next.action, row.action) << "row " << index;
  }
}

TEST(OrderMachine, ResetsOnlyAKnownIdleCardOnceTheDriverIsClosed) {
  using enum State;
  const api::RepairOrder order{.step = api::Step::Reset};
  expect_rows(order, {}, {{Waiting, Polled{}, Refused}});
  expect_rows(order, all_allowed(),
              {{Waiting, Polled{.card = orders::CardKnowledge::Pending}, Waiting},
               {Waiting, Polled{.card = orders::CardKnowledge::Unknown}, Refused},
               {Waiting, Polled{.card = orders::CardKnowledge::NoDeviceFile}, Failed},
               {Waiting, Polled{.card = orders::CardKnowledge::NotResettable}, Refused},
               {Waiting, Polled{.obstacle = "a pod"}, Waiting},
               {Waiting, Polled{}, ReleasingDriver},
               {ReleasingDriver, Polled{}, ReleasingDriver},
               {ReleasingDriver, Polled{}, Failed, Action::None, 1min},
               {ReleasingDriver, Polled{.obstacle = "a process", .is_driver_closed = true}, Waiting},
               {ReleasingDriver, Polled{.is_driver_closed = true}, Resetting, Action::Reset},
               {Resetting, CommandResult{CommandEnd::Succeeded}, Done, Action::RecordReset},
               {Resetting, CommandResult{CommandEnd::Failed, "GPU 0: In use by another client"}, Waiting},
               {Resetting, CommandResult{CommandEnd::Failed}, Failed},
               {Resetting, CommandResult{CommandEnd::TimedOut}, Failed},
               {Resetting, CommandResult{CommandEnd::NotStarted}, Refused},
               {Failed, Polled{.is_driver_closed = true}, Failed}});
}

TEST(OrderMachine, RebootsOnlyInTheBootThatTheOrderNames) {
  using enum State;
  const api::RepairOrder order{.step = api::Step::Reboot, .boot_id = "now"};
  expect_rows({.step = api::Step::Reboot}, all_allowed(), {{Waiting, Polled{}, Refused}});
  expect_rows(order, {.allows_reboot = true}, {{Waiting, Polled{}, Refused}});
  expect_rows(order, {.boot_id = "now"}, {{Waiting, Polled{}, Refused}});
  expect_rows(order, {.boot_id = "later"},
              {{Waiting, Polled{}, Done}, {Rebooting, Polled{}, Done}, {Failed, Polled{}, Done}});
  expect_rows(order, all_allowed(),
              {{Waiting, Polled{.obstacle = "a pod"}, Waiting},
               {Waiting, Polled{}, Rebooting, Action::Reboot},
               {Rebooting, Polled{}, Rebooting},
               {Rebooting, orders::SaveFailed{}, Waiting},
               {Rebooting, CommandResult{CommandEnd::Signalled}, Rebooting},
               {Rebooting, CommandResult{CommandEnd::Failed}, Failed}});
}

TEST(OrderMachine, VerifiesBeforeAndAfterTheCommand) {
  using enum State;
  const auto seen = [](gpu::Fitness fitness) { return Polled{.verdict = gpu::Verdict{fitness}}; };
  expect_rows({.step = api::Step::Verify}, {}, {{Checking, seen(gpu::Fitness::Fit), Done, Action::ClearFault}});
  expect_rows({.step = api::Step::Verify}, all_allowed(),
              {{Waiting, seen(gpu::Fitness::Fit), Checking},
               {Checking, Polled{}, Checking, Action::None, 19min},
               {Checking, Polled{}, Failed, Action::RecordFailure, 20min},
               {Checking, seen(gpu::Fitness::Unsettled), Checking, Action::None, 1min},
               {Checking, seen(gpu::Fitness::Unsettled), Failed, Action::RecordFailure, 2min},
               {Checking, seen(gpu::Fitness::Fit), Testing, Action::RunVerifyCommand},
               {Testing, CommandResult{CommandEnd::Succeeded}, Rechecking},
               {Testing, CommandResult{CommandEnd::TimedOut}, Failed, Action::RecordFailure},
               {Testing, CommandResult{CommandEnd::Cancelled}, Waiting},
               {Rechecking, seen(gpu::Fitness::Unfit), Failed, Action::RecordFailure},
               {Rechecking, seen(gpu::Fitness::Fit), Done, Action::ClearFault}});
}

RC_GTEST_PROP(OrderMachine, NoEventsOrRestartsRebootTwiceOrTouchACardInUse, ()) {
  const api::RepairOrder order{.step = pick_from(std::array{api::Step::Reset, api::Step::Reboot}), .boot_id = "now"};
  orders::Status status;
  orders::Instant now;
  int reboots = 0;
  for (int count = pick(60); count > 0; --count) {
    now += pick(20) * 1s;
    if (pick(6) == 0) status = {.state = orders::state_after_restart(status.state), .since = now};
    const Polled poll{.obstacle = pick(3) == 0 ? "a pod" : "", .is_driver_closed = pick(2) == 0};
    const CommandResult result{static_cast<CommandEnd>(pick(6)), pick(2) == 0 ? "In use by another client" : ""};
    const auto next = orders::step(order, status, pick(4) == 0 ? orders::Event(result) : poll, all_allowed(), now);
    if (next.action == Action::Reset)
      RC_ASSERT(poll.obstacle.empty() && poll.is_driver_closed && order.step == api::Step::Reset);
    if (next.action == Action::Reboot) RC_ASSERT(poll.obstacle.empty() && order.step == api::Step::Reboot);
    reboots += next.action == Action::Reboot ? 1 : 0;
    if (orders::is_final(status.state)) RC_ASSERT(next.status == status && next.action == Action::None);
    status = next.status;
  }
  RC_ASSERT(reboots <= 1);
}

gpu::Card card_with(std::string uuid, unsigned minor) {
  gpu::Card card;
  card.uuid = std::move(uuid);
  card.minor = minor;
  return card;
}

TEST(CardUsers, ADeviceThatCannotBeLocatedIsNotTakenForAnotherCard) {
  const std::vector cards{card_with("GPU-a", 0), card_with("GPU-b", 1)};
  const auto user = [&](const decltype(gpu::ContainerDevice::device)& device) {
    const gpu::ContainerDevice held{.pod = {"ml", "p"}, .device = device};
    return agent::container_with(std::span(cards).first(1), cards, {&held, 1});
  };
  EXPECT_EQ(user(gpu::PluginDevice{"nvidia.com/gpu", "GPU-a::3"}), "pod ml/p has GPU-a");
  EXPECT_EQ(user(gpu::PluginDevice{"nvidia.com/gpu", "GPU-b"}), "");
  EXPECT_EQ(user(gpu::PluginDevice{"rdma/hca", "0"}), "");
  EXPECT_THAT(user(gpu::PluginDevice{"nvidia.com/mig-1g.5gb", "MIG-x"}), HasSubstr("may be GPU-a"));
  EXPECT_THAT(user(gpu::ClaimedDevice{.uuid = "MIG-x", .parent_uuid = "GPU-a"}), HasSubstr("may be GPU-a"));
  EXPECT_EQ(user(gpu::ClaimedDevice{.uuid = "MIG-x", .parent_uuid = "GPU-b"}), "");

  const gpu::ContainerDevice daemon{.pod = {"ml", "d"}, .device = gpu::PluginDevice{"nvidia.com/gpu", "GPU-b"}};
  EXPECT_EQ(agent::container_with_any_card(cards, {&daemon, 1}, {}), "pod ml/d has a GPU");
  EXPECT_EQ(agent::container_with_any_card(cards, {&daemon, 1}, {daemon.pod}), "");
}

TEST(CardUsers, OnlyTheDriversOwnDaemonsMayKeepACardOpen) {
  Agent machine;
  const std::vector cards{card_with("GPU-a", 1)};
  machine.open_device(10, "nvidia-persiste", 1);
  machine.open_device(11, "nv-fabricmanage", 1);
  machine.open_device(12, "neighbour", 11);
  EXPECT_EQ(agent::process_holding(cards, machine.files.path("proc")), "");
  machine.open_device(13, "dcgm", 1);
  EXPECT_EQ(agent::process_holding(cards, machine.files.path("proc")), "process 13 (dcgm) has GPU-a open");
  EXPECT_THAT(agent::process_holding(cards, machine.files.path("none")), StartsWith("cannot tell"));
}

TEST(RepairCommands, NvidiaSmiNeverRunsWithoutACard) {
  const Agent machine;
  const agent::RepairOptions options{.nvidia_smi = machine.files.path("tools/nvidia-smi")};
  EXPECT_EQ(agent::reset_cards(options, {}).end, CommandEnd::NotStarted);
  EXPECT_EQ(agent::reset_cards(options, std::vector<std::string>{""}).end, CommandEnd::NotStarted);
  EXPECT_EQ(agent::reset_cards(options, std::vector<std::string>{"GPU-n1-0", "GPU-n1-1"}).end, CommandEnd::Succeeded);
  EXPECT_THAT(machine.calls(Tool::NvidiaSmi), ElementsAre("--gpu-reset -i GPU-n1-0,GPU-n1-1"));
}

TEST(RepairCommands, TheDriversRootIsWhereAToolIsLookedFor) {
  const Agent machine;
  const agent::RepairOptions options{.nvidia_smi = machine.files.path("tools/nvidia-smi"),
                                     .driver_root = machine.files.path("proc")};
  const CommandResult result = agent::set_persistence(options, "GPU-n1-0", true);
  EXPECT_EQ(result.end, CommandEnd::NotStarted);
  EXPECT_THAT(result.text, HasSubstr(" in " + machine.files.path("proc")));
}

TEST(RepairCommands, OnlyTheAgentsOwnSentinelIsRemoved) {
  Scratch files;
  const agent::RepairOptions options{.reboot_sentinel = files.path("reboot-required")};
  const auto survives = [&](const std::string& boot_id, bool is_withdrawn) {
    EXPECT_EQ(agent::request_reboot(options, "first").end, CommandEnd::Succeeded);
    must(agent::remove_own_sentinel(options.reboot_sentinel, boot_id, is_withdrawn));
    return exists(options.reboot_sentinel);
  };
  EXPECT_TRUE(survives("first", false));
  EXPECT_FALSE(survives("first", true));
  EXPECT_FALSE(survives("second", false));
  files.write("reboot-required", "*** System restart required ***\n");
  EXPECT_TRUE(survives("second", true));
}

}  // namespace
}  // namespace dray::test
