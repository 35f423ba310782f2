#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "base/time.h"

namespace dray::os {

/// Carries messages from any number of threads to the one thread that owns some state.
template <class Message>
class Mailbox {
 public:
  void post(Message message) {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
    arrived_.notify_one();
  }

  /// All the messages that have arrived, in order; none if the wait ran out.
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

}  // namespace dray::os
