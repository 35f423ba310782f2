#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/lookup.h"
#include "controller/runtime/controller.h"
#include "controller/runtime/work_queue.h"
#include "telemetry/log.h"

namespace dray::controller {

/// What it takes to bring one key in line. Each such plan replaces the key's last one: nothing is saved up for later.
struct Actions {
  /// They are left out while the key's earlier writes are under way, after which the key is reconciled again.
  std::vector<api::Write> writes;
  Priority priority = Priority::Enforce;
  /// Whether the writes only report progress, which a key does at most once a second, and less often while it has
  /// hundreds of pods to evict.
  bool can_wait = false;
  /// Recorded once the writes have succeeded.
  std::vector<api::Event> events;
  /// An eviction of the key's last plan that is not among these is withdrawn.
  std::vector<PlannedEviction> evictions;
  /// When the passage of time alone changes this plan.
  std::optional<Time> requeue_at;
  /// Why the controller holds back writes that are needed. It counts as the key's write error.
  std::optional<std::string> error;
  std::function<void()> on_success = [] {};
  /// Not called for the first few conflicts, which are routine.
  std::function<void(const Error&)> on_failure = [](const Error&) {};
};

/// The one control loop. A controller says which keys a change affects, in `enqueue`, and what one key needs, in
/// `reconcile`; this class does the rest.
template <class Key>
class KeyedController : public Controller {
 public:
  /// An error stays until its key's writes succeed, or are no longer needed.
  [[nodiscard]] const plan::WriteErrors<Key>& errors() const { return errors_; }

  /// For another controller whose plans depend on `errors`.
  void on_error_change(std::function<void(const Key&)> listener) { error_listeners_.push_back(std::move(listener)); }

  void run(Time now) override {
    queue_.advance(now);
    std::erase_if(next_report_, [&](const auto& entry) { return entry.second <= now; });
    while (queue_.can_pop()) {
      const Key key = queue_.pop();
      carry_out(key, reconcile(key, now), now);
    }
  }

  [[nodiscard]] std::optional<Time> next_run(Time now) const override {
    return queue_.can_pop() ? now : queue_.next_due();
  }

  void suspend() final {
    for (const auto& [key, attempts] : evictions_) queue_.add(key);
    evictions_.clear();
    on_suspend();
  }

  void note_echo(const api::ObjectId& id) final { queue_.note_echo(id); }

  void note_refusal(const Evictor::Attempt& attempt) final {
    for (const auto& [key, attempts] : evictions_) {
      if (find_by(attempts, &attempt, &Evictor::Handle::get)) queue_.add(key);
    }
  }

 protected:
  explicit KeyedController(Runtime runtime, QueueLimits limits = {}) : runtime_(std::move(runtime)), queue_(limits) {}

  [[nodiscard]] const Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const ClusterState& state() const { return runtime_.state; }
  [[nodiscard]] WorkQueue<Key>& queue() { return queue_; }

  void withdraw_evictions(const Key& key) { evictions_.erase(key); }

  void notify_error_change(const Key& key) const {
    for (const auto& listener : error_listeners_) listener(key);
  }

 private:
  /// Each report takes a request from the evictions that wait for the rate limit.
  [[nodiscard]] Duration report_interval_of(const Key& key) const {
    constexpr std::size_t evictions_per_further_second = 200;
    constexpr std::size_t most_seconds = 5;
    const auto* evictions = find_in(evictions_, key);
    const std::size_t count = evictions ? evictions->size() : 0;
    return std::chrono::seconds(std::min(1 + (count / evictions_per_further_second), most_seconds));
  }

  /// No key is reconciled from now until the next `run`, however much changes meanwhile.
  virtual void on_suspend() {}

  /// Decides from the present state alone. The key's object may be gone.
  [[nodiscard]] virtual Actions reconcile(const Key& key, Time now) = 0;

  void carry_out(const Key& key, Actions actions, Time now) {
    replace_evictions(key, std::move(actions.evictions));
    const Time* next_report = actions.can_wait && !actions.writes.empty() ? find_in(next_report_, key) : nullptr;
    if (next_report) keep_earliest(actions.requeue_at, *next_report);
    queue_.add_at(key, actions.requeue_at);

    if (actions.error) {
      set_error(key, *actions.error);
    } else if (actions.writes.empty()) {
      queue_.forget_failures(key);
      clear_error(key);
    } else if (!next_report && !queue_.is_writing(key)) {
      next_report_[key] = now + report_interval_of(key);
      start_writes(key, std::move(actions));
    }
  }

  void replace_evictions(const Key& key, std::vector<PlannedEviction> planned) {
    if (planned.empty()) return withdraw_evictions(key);
    std::vector<Evictor::Handle> attempts;
    attempts.reserve(planned.size());
    for (PlannedEviction& eviction : planned) attempts.push_back(runtime_.evictor.request(std::move(eviction)));
    evictions_[key] = std::move(attempts);
  }

  void start_writes(const Key& key, Actions actions) {
    std::vector<api::Write> writes = std::exchange(actions.writes, {});
    const Priority priority = actions.priority;
    queue_.begin_writes(key, writes);
    runtime_.writer.write(
        std::move(writes), priority,
        [this, key, actions = std::move(actions)](const Result<>& result) { finish_writes(key, actions, result); });
  }

  void finish_writes(const Key& key, const Actions& actions, const Result<>& result) {
    if (result) {
      queue_.writes_succeeded(key, runtime_.clock());
      clear_error(key);
      for (const api::Event& event : actions.events) runtime_.writer.record(event);
      return actions.on_success();
    }
    const bool is_worth_reporting = queue_.writes_failed(key, result.error(), runtime_.clock());
    if (!is_worth_reporting) return;
    set_error(key, result.error().message);
    actions.on_failure(result.error());
  }

  void set_error(const Key& key, const std::string& message) {
    if (const std::string* known = find_in(errors_, key); known && *known == message) return;
    errors_[key] = message;
    log::warn("{}", message);
    notify_error_change(key);
  }

  void clear_error(const Key& key) {
    if (!errors_.contains(key)) return;
    errors_.erase(key);
    notify_error_change(key);
  }

  Runtime runtime_;
  WorkQueue<Key> queue_;
  /// A successful eviction stays here until the plan has seen its pod go, so that no pod is evicted twice.
  std::map<Key, std::vector<Evictor::Handle>> evictions_;
  std::map<Key, Time> next_report_;
  plan::WriteErrors<Key> errors_;
  std::vector<std::function<void(const Key&)>> error_listeners_;
};

}  // namespace dray::controller
