#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "controller/runtime/message.h"
#include "controller/runtime/writer.h"

namespace dray::controller {

/// The threads that write to the API server.
class Workers {
 public:
  /// What a job returns runs later on the controller's thread.
  using Job = std::function<Completion(const std::stop_token&)>;

  explicit Workers(Mailbox& mailbox);

  void submit(Priority priority, Job job);
  [[nodiscard]] std::size_t waiting(Priority priority);

  void wait_until_idle(Duration longest);

  /// Cancels the jobs that remain, and returns once none is running.
  void stop() { threads_.clear(); }

 private:
  void work(const std::stop_token& stop);
  [[nodiscard]] std::deque<Job>* most_urgent();

  Mailbox& mailbox_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<Priority, std::deque<Job>> queues_;
  int running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace dray::controller
