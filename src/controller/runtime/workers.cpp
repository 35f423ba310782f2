#include "controller/runtime/workers.h"

namespace dray::controller {
namespace {

/// Enough to hide the latency of a request, and few enough that urgent work never waits long for one.
constexpr int thread_count = 4;

}  // namespace

Workers::Workers(Mailbox& mailbox) : mailbox_(mailbox) {
  for (int i = 0; i < thread_count; ++i) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void Workers::submit(Priority priority, Job job) {
  const std::scoped_lock lock(mutex_);
  queues_[priority].push_back(std::move(job));
  changed_.notify_all();
}

std::size_t Workers::waiting(Priority priority) {
  const std::scoped_lock lock(mutex_);
  return queues_[priority].size();
}

void Workers::wait_until_idle(Duration longest) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [&] { return running_ == 0 && !most_urgent(); });
}

std::deque<Workers::Job>* Workers::most_urgent() {
  for (const Priority priority : {Priority::Enforce, Priority::Evict, Priority::Background}) {
    std::deque<Job>& queue = queues_[priority];
    if (!queue.empty()) return &queue;
  }
  return nullptr;
}

void Workers::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return most_urgent() != nullptr; }) && !stop.stop_requested()) {
    std::deque<Job>& queue = *most_urgent();
    const Job job = std::move(queue.front());
    queue.pop_front();
    ++running_;
    lock.unlock();
    mailbox_.post(job(stop));
    lock.lock();
    --running_;
    changed_.notify_all();
  }
}

}  // namespace dray::controller
