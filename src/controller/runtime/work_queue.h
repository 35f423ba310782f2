#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "api/write.h"
#include "base/lookup.h"
#include "base/result.h"

namespace dray::controller {

struct QueueLimits {
  /// A write that changed nothing is never echoed by a watch, so the wait for an echo must end.
  Duration echo_timeout = std::chrono::seconds(2);
  Duration first_retry = std::chrono::milliseconds(50);
  Duration longest_retry = std::chrono::seconds(15);
  /// While this many keys are writing, `pop` holds the others back. Nothing for no limit.
  std::optional<std::size_t> most_writing_keys;
};

/// The keys that a controller must reconcile, now or later.
///
/// A key has at most one batch of writes under way. It counts as writing until the watches have echoed that batch, so
/// that the next decision sees its effect, or for a growing time after a failure. Then the key is queued again.
template <class Key>
class WorkQueue {
 public:
  explicit WorkQueue(QueueLimits limits = {}) : limits_(limits) {}

  void add(const Key& key) { ready_.insert(key); }
  void add(const std::set<Key>& keys) { ready_.insert(keys.begin(), keys.end()); }

  /// Replaces the key's timer.
  void add_at(const Key& key, std::optional<Time> time) {
    const auto old = timer_by_key_.extract(key);
    if (old) timers_.erase({old.mapped(), key});
    if (!time) return;
    timer_by_key_.emplace(key, *time);
    timers_.emplace(*time, key);
  }

  /// Queues the keys whose timer is due, and those that have finished writing.
  void advance(Time now) {
    while (!timers_.empty() && timers_.begin()->first <= now) {
      Key key = timers_.extract(timers_.begin()).value().second;
      timer_by_key_.erase(key);
      ready_.insert(std::move(key));
    }
    const auto is_over = [&](const auto& entry) { return end_of(entry.second).value_or(Time::max()) <= now; };
    for (const auto& entry : writing_) {
      if (is_over(entry)) ready_.insert(entry.first);
    }
    std::erase_if(writing_, is_over);
  }

  [[nodiscard]] bool can_pop() const {
    return !ready_.empty() && (!limits_.most_writing_keys || writing_.size() < *limits_.most_writing_keys);
  }

  /// Only if `can_pop`. The key may be writing.
  [[nodiscard]] Key pop() { return std::move(ready_.extract(ready_.begin()).value()); }

  /// When `advance` will next queue a key, unless something else happens first.
  [[nodiscard]] std::optional<Time> next_due() const {
    std::optional<Time> next;
    if (!timers_.empty()) next = timers_.begin()->first;
    for (const auto& [key, batch] : writing_) keep_earliest(next, end_of(batch));
    return next;
  }

  [[nodiscard]] bool is_writing(const Key& key) const { return writing_.contains(key); }

  void begin_writes(const Key& key, std::span<const api::Write> writes) {
    Batch& batch = writing_[key];
    for (const api::Write& write : writes) batch.awaited_echoes.insert(api::target_of(write));
  }

  void writes_succeeded(const Key& key, Time now) {
    writing_.at(key).not_before = now;
    forget_failures(key);
  }

  /// Returns whether the error is worth reporting. A conflict is routine, until it keeps happening.
  [[nodiscard]] bool writes_failed(const Key& key, const Error& error, Time now) {
    constexpr unsigned conflicts_to_ignore = 4;
    const unsigned failures = ++failures_[key];
    const Duration delay = limits_.first_retry * (1U << std::min(failures - 1, 16U));
    writing_.at(key) = {.not_before = now + std::min(delay, limits_.longest_retry)};
    const bool is_routine = error.fault == Fault::Conflict || error.fault == Fault::NotFound;
    return error.fault != Fault::Cancelled && failures > (is_routine ? conflicts_to_ignore : 0);
  }

  /// Starts the key's back-off afresh.
  void forget_failures(const Key& key) { failures_.erase(key); }

  /// A watch has reported a change to this object.
  void note_echo(const api::ObjectId& id) {
    for (auto& [key, batch] : writing_) batch.awaited_echoes.erase(id);
  }

 private:
  struct Batch {
    std::set<api::ObjectId> awaited_echoes;
    /// Nothing while the requests are running.
    std::optional<Time> not_before;
  };

  [[nodiscard]] std::optional<Time> end_of(const Batch& batch) const {
    if (batch.not_before && !batch.awaited_echoes.empty()) return *batch.not_before + limits_.echo_timeout;
    return batch.not_before;
  }

  QueueLimits limits_;
  std::set<Key> ready_;
  std::set<std::pair<Time, Key>> timers_;
  std::map<Key, Time> timer_by_key_;
  std::map<Key, Batch> writing_;
  std::map<Key, unsigned> failures_;
};

}  // namespace dray::controller
