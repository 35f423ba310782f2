// What the agent observes and does for an order. Its decisions are in order_machine.cpp.

#include "agent/repair/order_runner.h"

#include "agent/repair/card_users.h"
#include "agent/repair/order_file.h"
#include "agent/repair/repair_commands.h"
#include "base/lookup.h"
#include "base/text.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using orders::Action;
using orders::State;

constexpr telemetry::Counter orders_counter{"dray_agent_repair_orders_total",
                                            "Steps of repairs that the agent has ended, by their result."};

class OrderRunner {
 public:
  OrderRunner(const Options& options, SharedState& shared, HealthMonitor& monitor, std::stop_token stop)
      : options_(options), shared_(shared), monitor_(monitor), stop_(std::move(stop)) {}

  void run() {
    const auto loaded = load_order(file_);
    if (!loaded) log::warn("{}; the file is ignored", loaded.error().message);
    stored_ = on_disk_ = loaded.value_or(StoredOrder{});
    if (orders::is_final(stored_.state)) shared_.answer.set(answer());
    restore_persistence();
    // A poll while waiting lists the files of every process.
    while (os::sleep_for(order_ && status_.state == State::Waiting ? 500ms : 100ms, stop_)) {
      const auto requests = shared_.requests.get();
      if (*requests) follow((*requests)->order);
      if (order_) advance(*order_);
      const bool is_withdrawn = requests->has_value() && status_.state != State::Rebooting;
      if (!options_.repair.reboot_sentinel.empty())
        sentinel_source_.report(remove_own_sentinel(options_.repair.reboot_sentinel, monitor_.boot_id(), is_withdrawn));
    }
  }

 private:
  void follow(const std::optional<api::RepairOrder>& order) {
    if (order == order_) return;
    order_ = order;
    status_ = {.since = os::Steady::now()};
    arrived_ = status_.since;
    if (order && order->id == stored_.id) {
      status_.state = orders::state_after_restart(stored_.state);
      status_.message = stored_.message;
    } else if (order && order->id == stored_.rebooted_for) {
      status_.state = State::Rebooting;
    }
    shared_.driver_access.set_barred(false);
    shared_.needs_fresh_samples = false;
    if (order) return;
    // The answer to an order that has ended stays, for a controller that has yet to read it.
    shared_.answer.set(orders::is_final(stored_.state) ? std::optional(answer()) : std::nullopt);
  }

  [[nodiscard]] api::OrderAnswer answer() const {
    return {stored_.id, orders::answer_in(stored_.state), stored_.message};
  }

  void advance(const api::RepairOrder& order) {
    for (std::optional<orders::Event> event = observe(order); event;) {
      const State before = status_.state;
      auto [next, action] = orders::step(order, status_, *event, settings_, os::Steady::now());
      status_ = std::move(next);
      // The card's record changes first, so that a crash cannot leave an answer without its effect.
      record_outcome(order, action);
      if (action == Action::Reboot) stored_.rebooted_for = order.id;
      const Result<> saved = publish(order);
      if (before != status_.state && orders::is_final(status_.state)) {
        shared_.metrics.add(orders_counter,
                            {{"step", std::string(api::name_of(order.step))},
                             {"result", std::string(api::order_state_names.at(std::to_underlying(answer().state)))}});
      }
      event = perform(order, action, saved);
    }
  }

  [[nodiscard]] orders::Polled observe(const api::RepairOrder& order) {
    if (orders::is_final(status_.state)) return {};
    const std::vector<gpu::Card> cards = monitor_.known_cards();
    const gpu::Card* card =
        find_by(cards, true, [&](const gpu::Card& each) { return equals_ignoring_case(each.uuid, order.card); });
    uuid_ = card ? card->uuid : "";
    if (order.step == api::Step::Verify) return {.verdict = monitor_.verdict_on(uuid_, status_.since)};
    if (order.step == api::Step::Reset) return observe_for_reset(cards, card);
    std::string obstacle = kubelet_doubt();
    if (obstacle.empty())
      obstacle = container_with_any_card(cards, *shared_.container_devices.get(), *shared_.daemon_pods.get());
    return {.obstacle = std::move(obstacle)};
  }

  [[nodiscard]] orders::Polled observe_for_reset(std::span<const gpu::Card> cards, const gpu::Card* card) {
    using enum orders::CardKnowledge;
    const bool has_looked =
        monitor_.has_seen_round(gpu::Vendor::Nvidia) || os::Steady::now() > arrived_ + options_.hang_timeout;
    if (!card) return {.card = has_looked ? Unknown : Pending};
    if (card->vendor != gpu::Vendor::Nvidia) return {.card = NotResettable};
    targets_.clear();
    std::ranges::copy_if(cards, std::back_inserter(targets_), [&](const gpu::Card& each) {
      return &each == card || (card->shares_resets_over_nvlink && each.shares_resets_over_nvlink);
    });
    if (std::ranges::any_of(targets_, [](const gpu::Card& each) { return !each.minor; }))
      return {.card = has_looked ? NoDeviceFile : Pending};
    // This is read first, so that the look at the device files which leads to the reset comes after the release.
    const bool is_driver_closed = shared_.driver_access.is_clear();
    return {.obstacle = user_of_targets(cards), .is_driver_closed = is_driver_closed};
  }

  /// Why the shared state may not show every container's devices; empty if it does.
  [[nodiscard]] std::string kubelet_doubt() const {
    const auto asked = shared_.kubelet_asked_at.get();
    if (!*asked) return "cannot tell which pods have a GPU: " + asked->error().message;
    return **asked < arrived_ ? "asking kubelet which pods have a GPU" : "";
  }

  [[nodiscard]] std::string user_of_targets(std::span<const gpu::Card> cards) const {
    if (std::string doubt = kubelet_doubt(); !doubt.empty()) return doubt;
    if (std::string user = container_with(targets_, cards, *shared_.container_devices.get()); !user.empty())
      return user;
    for (const gpu::Card& target : targets_) {
      // The last sample of a card that is lost, or on which NVML hangs, may show processes that have long ended.
      if (os::now() > target.sampled + std::max(options_.hang_timeout, options_.interval)) continue;
      if (std::string user = process_on(target, options_.proc); !user.empty()) return user;
    }
    return process_holding(targets_, options_.proc);
  }

  void record_outcome(const api::RepairOrder& order, Action action) {
    if (action == Action::RecordReset) monitor_.on_reset(target_uuids());
    if (action == Action::ClearFault) monitor_.on_verified(uuid_);
    if (action == Action::RecordFailure) {
      const bool was_rebooted = order.boot_id != monitor_.boot_id();
      monitor_.on_failed_verification(uuid_, status_.message,
                                      was_rebooted ? api::FaultAction::Inspect : api::FaultAction::Reboot);
    }
    if (status_.state != State::Resetting) monitor_.set_resetting({});
  }

  /// Stores the status, and tells the other threads.
  Result<> publish(const api::RepairOrder& order) {
    stored_.id = order.id;
    stored_.state = status_.state;
    stored_.message = status_.message;
    const Result<> saved = save();
    shared_.driver_access.set_barred(orders::needs_driver_closed(status_.state));
    shared_.needs_fresh_samples = !orders::is_final(status_.state) && order.step != api::Step::Reboot;
    if (*shared_.answer.get() != answer()) {
      log::info("{} of {}: {}", api::name_of(order.step), order.card, status_.message);
      shared_.answer.set(answer());
    }
    return saved;
  }

  Result<> save() {
    if (stored_ == on_disk_) return {};
    const Result<> saved = store_order(file_, stored_);
    if (file_source_.report(saved)) on_disk_ = stored_;
    return saved;
  }

  std::optional<orders::Event> perform(const api::RepairOrder& order, Action action, const Result<>& saved) {
    if (action == Action::Reset) return reset();
    if (action == Action::RunVerifyCommand) {
      return run_verify_command(options_.repair, uuid_, [&] {
        return stop_.stop_requested() || shared_.requests.get()->value_or(NodeRequests{}).order != order;
      });
    }
    if (action != Action::Reboot) return std::nullopt;
    if (saved) return request_reboot(options_.repair, monitor_.boot_id());
    stored_.rebooted_for = on_disk_.rebooted_for;
    return orders::SaveFailed{saved.error().message};
  }

  [[nodiscard]] std::vector<std::string> target_uuids() const {
    std::vector<std::string> uuids(targets_.size());
    std::ranges::transform(targets_, uuids.begin(), &gpu::Card::uuid);
    return uuids;
  }

  /// If persistence mode cannot be turned off, the reset is still tried, and its own result counts.
  os::CommandResult reset() {
    monitor_.set_resetting(target_uuids());
    for (const gpu::Card& card : targets_) {
      if (card.is_persistent && !contains(stored_.persistence_owed, card.uuid))
        stored_.persistence_owed.push_back(card.uuid);
    }
    std::ignore = save();
    for (const gpu::Card& card : targets_) {
      if (card.is_persistent) std::ignore = change_persistence(card.uuid, false);
    }
    os::CommandResult result = reset_cards(options_.repair, target_uuids());
    restore_persistence();
    return result;
  }

  [[nodiscard]] bool change_persistence(const std::string& uuid, bool is_on) const {
    const os::CommandResult result = set_persistence(options_.repair, uuid, is_on);
    if (result.end == os::CommandEnd::Succeeded) return true;
    log::warn("cannot turn persistence mode {} for {}: {}", is_on ? "on" : "off", uuid, result.text);
    return false;
  }

  /// What fails is tried again after the next reset, and by the next agent.
  void restore_persistence() {
    if (!options_.repair.allows_reset) return;
    const std::vector<gpu::Card> cards = monitor_.known_cards();
    std::vector<std::string> still_owed;
    for (const std::string& uuid : stored_.persistence_owed) {
      if (find_by(cards, uuid, &gpu::Card::uuid) && !change_persistence(uuid, true)) still_owed.push_back(uuid);
    }
    stored_.persistence_owed = std::move(still_owed);
    std::ignore = save();
  }

  const Options& options_;
  SharedState& shared_;
  HealthMonitor& monitor_;
  std::stop_token stop_;
  orders::Settings settings_{.allows_reset = options_.repair.allows_reset,
                             .allows_reboot = options_.repair.allows_reboot,
                             .has_verify_command = !options_.repair.verify_command.empty(),
                             .boot_id = monitor_.boot_id(),
                             .release_timeout = std::min(options_.hang_timeout, options_.repair.reset_timeout),
                             .retry_interval = std::clamp<Duration>(options_.interval, 1s, 15s),
                             .settle_time = options_.health.settle_time,
                             .verify_timeout = options_.repair.verify_timeout};
  std::filesystem::path file_ = options_.state_dir / "order.json";
  SourceStatus file_source_{shared_, "order-file", "the node is not rebooted, and a reset may be repeated"};
  SourceStatus sentinel_source_{shared_, "reboot-sentinel",
                                "kured may reboot the node although no repair asks for that"};

  StoredOrder stored_;
  StoredOrder on_disk_;
  std::optional<api::RepairOrder> order_;
  os::Steady::time_point arrived_;
  orders::Status status_;
  /// From the latest poll: the agent's own UUID of the order's card, and the cards that a reset of it takes.
  std::string uuid_;
  std::vector<gpu::Card> targets_;
};

}  // namespace

void carry_out_orders(const Options& options, SharedState& shared, HealthMonitor& monitor,
                      const std::stop_token& stop) {
  OrderRunner(options, shared, monitor, stop).run();
}

}  // namespace dray::agent
