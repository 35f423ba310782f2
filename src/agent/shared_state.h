#pragma once

#include <memory>
#include <mutex>

#include "api/core.h"
#include "gpu/card.h"
#include "gpu/container_devices.h"
#include "plan/node/edits.h"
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
struct SharedState {
  /// The latest sample of each card, sorted by index.
  Latest<std::vector<gpu::Card>> cards;
  Latest<std::vector<gpu::ContainerDevice>> container_devices;
  /// This agent's Node. Its UID is empty until the API server has shown it.
  Latest<api::Meta> node;
  Latest<plan::DriverWork> driver_work;
  telemetry::Metrics metrics;
};

/// Tracks whether something that the agent reads or writes works: logs each change, and sets dray_agent_source_up.
/// For one thread only.
class SourceStatus {
 public:
  SourceStatus(SharedState& shared, std::string name, std::string consequence)
      : shared_(shared), name_(std::move(name)), consequence_(std::move(consequence)) {}

  /// Records the result of using the source, and returns whether it is a success.
  template <class T>
  bool report(const Result<T>& result) {
    set(result ? std::nullopt : std::optional(result.error()));
    return result.has_value();
  }
  void set(const std::optional<Error>& problem);

 private:
  SharedState& shared_;
  std::string name_;
  /// What a failure means for the user. It ends the warning.
  std::string consequence_;
  std::optional<Fault> fault_;
};

}  // namespace dray::agent
