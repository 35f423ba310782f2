#pragma once

#include <memory>
#include <mutex>

#include "api/core.h"
#include "gpu/card.h"
#include "gpu/tenancy.h"
#include "plan/node_marks.h"
#include "telemetry/metrics.h"

namespace dray::agent {

/// A value that one thread replaces and others read. No reader ever waits for the writer's work.
template <class T>
class Latest {
 public:
  [[nodiscard]] std::shared_ptr<const T> get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

  void set(T value) {
    auto next = std::make_shared<const T>(std::move(value));
    const std::scoped_lock lock(mutex_);
    value_.swap(next);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const T> value_ = std::make_shared<const T>();
};

/// What the agent's threads tell each other.
struct Board {
  /// By index.
  Latest<std::vector<gpu::Card>> cards;
  Latest<std::vector<gpu::Tenancy>> tenancies;
  /// Without a UID until the API server has shown it.
  Latest<api::Meta> node;
  Latest<plan::DriverWork> driver_work;
  telemetry::Metrics metrics;
};

/// Logs how one of the agent's sources fares whenever that changes, and keeps a gauge of it. For one thread only.
class Source {
 public:
  Source(Board& board, std::string name, std::string consequence)
      : board_(board), name_(std::move(name)), consequence_(std::move(consequence)) {}

  /// Returns whether it is a success.
  template <class T>
  bool report(const Result<T>& result) {
    set(result ? std::nullopt : std::optional(result.error()));
    return result.has_value();
  }
  void set(const std::optional<Error>& problem);

 private:
  Board& board_;
  std::string name_;
  /// Of a failure.
  std::string consequence_;
  std::optional<Fault> fault_;
};

}  // namespace dray::agent
