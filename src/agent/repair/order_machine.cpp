#include "agent/repair/order_machine.h"

#include "base/text.h"

namespace dray::agent::orders {
namespace {

using enum State;
using os::CommandEnd;

/// Works out one step from a copy of the status, with an overload for each event.
class Stepper {
 public:
  Stepper(const api::RepairOrder& order, Status status, const Settings& settings, Instant now)
      : order_(order), status_(std::move(status)), settings_(settings), now_(now) {}

  Transition operator()(const Polled& poll) {
    if (order_.step == api::Step::Reboot) return poll_reboot(poll);
    if (is_final(status_.state)) return stay();
    return order_.step == api::Step::Reset ? poll_reset(poll) : poll_verify(poll);
  }

  Transition operator()(const SaveFailed& failure) {
    if (status_.state != Rebooting) return stay();
    return retry_later("the order must be stored before the reboot: " + failure.reason);
  }

  Transition operator()(const os::CommandResult& result) {
    if (status_.state != Resetting && status_.state != Rebooting && status_.state != Testing) return stay();
    // A tool that is not installed says nothing about the card, and must not lead to a harsher repair.
    if (result.end == CommandEnd::NotStarted) return go_to(Refused, result.text);
    if (status_.state == Resetting) return after_reset(result);
    // A reboot may well end its own command, or keep it from returning.
    if (status_.state == Rebooting) return result.end == CommandEnd::Failed ? go_to(Failed, result.text) : stay();
    if (result.end == CommandEnd::Cancelled) return go_to(Waiting, result.text);
    if (result.end != CommandEnd::Succeeded) return go_to(Failed, result.text, Action::RecordFailure);
    return go_to(Rechecking, "the verify command has passed; waiting for a sample of the GPU");
  }

 private:
  [[nodiscard]] Transition stay() const { return {status_}; }

  [[nodiscard]] Transition go_to(State state, std::string message, Action action = Action::None) const {
    Status next =
        state == status_.state ? status_ : Status{.state = state, .since = now_, .retry_at = status_.retry_at};
    next.message = std::move(message);
    return {std::move(next), action};
  }

  Transition retry_later(std::string message) {
    status_.retry_at = now_ + settings_.retry_interval;
    return go_to(Waiting, std::move(message));
  }

  Transition poll_reset(const Polled& poll) {
    if (status_.state == Resetting) return stay();
    if (poll.card == CardKnowledge::NotResettable) return go_to(Refused, "an AMD GPU is repaired only by a reboot");
    if (!settings_.allows_reset) return go_to(Refused, "the agent runs without --allow-reset");
    if (poll.card == CardKnowledge::Pending) return go_to(Waiting, "the agent has not seen the node's GPUs yet");
    if (poll.card == CardKnowledge::Unknown)
      return go_to(Refused, fmt::format("this node has no GPU {}", printable(order_.card)));
    if (poll.card == CardKnowledge::NoDeviceFile)
      return go_to(Failed, "the GPU, or a peer of it, has not answered since the node booted, so it cannot be reset");
    if (!poll.obstacle.empty())
      return status_.state == Waiting ? go_to(Waiting, poll.obstacle) : retry_later(poll.obstacle);
    if (status_.state == Waiting)
      return now_ < status_.retry_at ? stay() : go_to(ReleasingDriver, "the agent is closing NVML");
    if (poll.is_driver_closed) return go_to(Resetting, "nvidia-smi is resetting the GPU", Action::Reset);
    if (now_ < status_.since + settings_.release_timeout) return stay();
    return go_to(Failed, "a call to NVML hangs, so the agent cannot close the GPU for a reset");
  }

  Transition after_reset(const os::CommandResult& result) {
    if (result.end == CommandEnd::Succeeded) return go_to(Done, "the GPU has been reset", Action::RecordReset);
    const bool is_busy = result.end == CommandEnd::Failed && to_lower(result.text).contains("in use by another");
    return is_busy ? retry_later(result.text) : go_to(Failed, result.text);
  }

  [[nodiscard]] Transition poll_reboot(const Polled& poll) const {
    if (order_.boot_id.empty()) return go_to(Refused, "the order names no boot ID");
    if (settings_.boot_id.empty()) return go_to(Refused, "the agent cannot read the node's boot ID");
    if (settings_.boot_id != order_.boot_id) return go_to(Done, "the node has been rebooted");
    if (status_.state != Waiting) return stay();
    if (!settings_.allows_reboot) return go_to(Refused, "the agent runs without --allow-reboot");
    if (!poll.obstacle.empty()) return go_to(Waiting, poll.obstacle);
    return now_ < status_.retry_at ? stay() : go_to(Rebooting, "the agent has asked for a reboot", Action::Reboot);
  }

  Transition poll_verify(const Polled& poll) {
    if (status_.state == Waiting) return go_to(Checking, "waiting for the driver to give a sample of the GPU");
    if (status_.state == Testing) return stay();
    if (!poll.verdict) {
      if (now_ < status_.since + settings_.verify_timeout) return stay();
      return go_to(Failed, "the driver has not come up within " + format_duration(settings_.verify_timeout),
                   Action::RecordFailure);
    }
    if (poll.verdict->fitness == gpu::Fitness::Fit) {
      if (status_.state == Checking && settings_.has_verify_command)
        return go_to(Testing, "the verify command is running", Action::RunVerifyCommand);
      return go_to(Done, "the GPU is healthy", Action::ClearFault);
    }
    const Instant since = status_.unsettled_since.value_or(now_);
    status_.unsettled_since = since;
    const bool may_settle = poll.verdict->fitness == gpu::Fitness::Unsettled && now_ < since + settings_.settle_time;
    return may_settle ? go_to(status_.state, poll.verdict->reason)
                      : go_to(Failed, poll.verdict->reason, Action::RecordFailure);
  }

  const api::RepairOrder& order_;
  Status status_;
  const Settings& settings_;
  Instant now_;
};

}  // namespace

api::OrderState answer_in(State state) {
  switch (state) {
    case Waiting:
      return api::OrderState::Waiting;
    case ReleasingDriver:
    case Resetting:
    case Rebooting:
    case Checking:
    case Testing:
    case Rechecking:
      return api::OrderState::Working;
    case Done:
      return api::OrderState::Done;
    case Refused:
      return api::OrderState::Refused;
    case Failed:
      return api::OrderState::Failed;
  }
  std::unreachable();
}

bool is_final(State state) { return state == Done || state == Refused || state == Failed; }

bool needs_driver_closed(State state) { return state == ReleasingDriver || state == Resetting; }

State state_after_restart(State stored) { return is_final(stored) || stored == Rebooting ? stored : Waiting; }

Transition step(const api::RepairOrder& order, const Status& status, const Event& event, const Settings& settings,
                Instant now) {
  return std::visit(Stepper(order, status, settings, now), event);
}

}  // namespace dray::agent::orders
