#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <mutex>

namespace dray {

/// Hands out values that a function fills in, one after another. Once `start_thread` has been called, that thread keeps
/// a few of them ready.
template <class T>
class Prefetcher {
 public:
  /// `fill` overwrites a value that may have been used before, and returns whether another follows. It must not throw.
  explicit Prefetcher(std::function<bool(T&)> fill) : fill_(std::move(fill)) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
    changed_.notify_all();
  }

  /// Whether `start_thread` has been called.
  [[nodiscard]] bool is_started() const { return thread_.valid(); }

  /// Call it at most once, and only if another value follows. If there is no memory for a thread, `next` does the work.
  void start_thread() {
    thread_ = std::async(std::launch::async | std::launch::deferred, [this]() noexcept { keep_filling(); });
    has_thread_ = thread_.wait_for(std::chrono::seconds(0)) != std::future_status::deferred;
  }

  /// The value is valid until the next call. There must be none after the last value.
  [[nodiscard]] const T& next() {
    if (!has_thread_) {
      fill_(slots_.front());
      return slots_.front();
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return filled_ > taken_; });
    changed_.notify_all();
    return slots_.at(taken_++ % slots_.size());
  }

 private:
  void keep_filling() {
    std::unique_lock lock(mutex_);
    for (bool has_more = true; has_more;) {
      // The value that was taken last is still in use.
      changed_.wait(lock, [this] { return is_stopping_ || filled_ + 1 < taken_ + slots_.size(); });
      if (is_stopping_) return;
      T& slot = slots_.at(filled_ % slots_.size());
      lock.unlock();
      has_more = fill_(slot);
      lock.lock();
      ++filled_;
      changed_.notify_all();
    }
  }

  std::function<bool(T&)> fill_;
  std::array<T, 4> slots_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// The first slot counts as taken, since `next` uses it until the thread starts.
  std::size_t taken_ = 1;
  std::size_t filled_ = 1;
  bool is_stopping_ = false;
  bool has_thread_ = false;
  /// Last, so that the thread has ended before the other members go.
  std::future<void> thread_;
};

}  // namespace dray
