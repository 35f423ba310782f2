#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "controller/mailbox.h"

namespace dray::controller {

/// Highest first. All share one request limit, so what is less urgent must wait.
enum class Priority : std::uint8_t { Enforce, Evict, Announce };

/// The threads that write to the API server. Destroying them cancels the jobs that remain.
class Workers {
 public:
  /// What a job returns runs later on the controller's thread.
  using Job = std::function<Completion(const std::stop_token&)>;

  explicit Workers(Mailbox& mailbox);

  void submit(Priority priority, Job job);
  [[nodiscard]] std::size_t waiting(Priority priority);

  void wait_until_idle(Duration longest);

 private:
  void work(const std::stop_token& stop);
  [[nodiscard]] std::deque<Job>* most_urgent();

  Mailbox& mailbox_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::array<std::deque<Job>, 3> queues_;
  int running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace dray::controller
