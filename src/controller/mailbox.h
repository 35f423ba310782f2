#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <variant>
#include <vector>

#include "api/object.h"
#include "kube/watch.h"

namespace dray::controller {

/// Work that another thread hands back to the one that owns the state.
using Completion = std::function<void()>;
using Message = std::variant<api::Update, kube::WatchHealth, Completion>;

/// The only way in to the controller's state from another thread.
class Mailbox {
 public:
  void post(Message message) {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
    arrived_.notify_one();
  }

  /// All that has arrived, in order; nothing if the wait ran out.
  [[nodiscard]] std::vector<Message> collect(Duration longest_wait, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, stop, longest_wait, [&] { return !messages_.empty(); });
    return std::exchange(messages_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Message> messages_;
};

}  // namespace dray::controller
