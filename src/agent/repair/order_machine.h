#pragma once

// The state machine by which the agent carries out one RepairOrder. It is pure: it gets events and the time, and
// returns what to do. docs/agent.md describes its steps.

#include <variant>

#include "api/health_report.h"
#include "api/node_operation.h"
#include "gpu/verification.h"
#include "os/clock.h"
#include "os/command.h"

namespace dray::agent::orders {

using Instant = os::Steady::time_point;

enum class State : std::uint8_t {
  Waiting,          ///< Nothing has been touched. Every order begins here.
  ReleasingDriver,  ///< The card is idle, and the agent is closing the driver.
  Resetting,        ///< nvidia-smi runs.
  Rebooting,        ///< The reboot has been asked for, and must not be asked for again.
  Checking,         ///< The card's samples are judged.
  Testing,          ///< The verify command runs.
  Rechecking,       ///< The command has passed, and the samples since then are judged.
  Done,
  Refused,
  Failed,
};

[[nodiscard]] api::OrderState answer_in(State state);
[[nodiscard]] bool is_final(State state);
[[nodiscard]] bool needs_driver_closed(State state);
/// The state in which a new agent goes on with an order that was stored in this one.
[[nodiscard]] State state_after_restart(State stored);

struct Status {
  State state = State::Waiting;
  std::string message;
  /// When the state began. Only what was seen after that counts.
  Instant since;
  /// When a reset that found the card busy may be tried again.
  Instant retry_at;
  /// Since when the samples have shown something amiss that may come right by itself.
  std::optional<Instant> unsettled_since;

  bool operator==(const Status&) const = default;
};

struct Settings {
  bool allows_reset = false;
  bool allows_reboot = false;
  bool has_verify_command = false;
  std::string boot_id;
  Duration release_timeout{};
  Duration retry_interval{};
  Duration settle_time{};
  Duration verify_timeout{};
};

enum class CardKnowledge : std::uint8_t {
  /// The agent has yet to look at the node's cards.
  Pending,
  Unknown,
  /// The card, or a peer that is reset with it, has not answered since the boot, so nobody can tell who has it open.
  NoDeviceFile,
  /// The card is AMD's, and nvidia-smi must not be run for it.
  NotResettable,
  Known,
};

/// What the agent sees now, as far as the order's step needs it.
struct Polled {
  CardKnowledge card = CardKnowledge::Known;
  /// Who uses the card or, for a reboot, any card; or why that cannot be told. Empty if nobody does.
  std::string obstacle;
  bool is_driver_closed = false;
  /// Nothing until the driver has been asked about all cards since the state began.
  std::optional<gpu::Verdict> verdict;
};
/// The reply to Reboot if the order could not be stored, in which case nothing has been run.
struct SaveFailed {
  std::string reason;
};
/// The reply to Reset, Reboot and RunVerifyCommand is how the command has ended.
using Event = std::variant<Polled, SaveFailed, os::CommandResult>;

enum class Action : std::uint8_t { None, Reset, Reboot, RunVerifyCommand, RecordReset, ClearFault, RecordFailure };

struct Transition {
  Status status;
  Action action = Action::None;
};

/// An event that means nothing in the present state changes nothing.
[[nodiscard]] Transition step(const api::RepairOrder& order, const Status& status, const Event& event,
                              const Settings& settings, Instant now);

}  // namespace dray::agent::orders
