#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "agent/driver_access.h"
#include "agent/node_requests.h"
#include "api/core.h"
#include "api/health_report.h"
#include "api/plugin_report.h"
#include "gpu/card.h"
#include "gpu/container_devices.h"
#include "os/clock.h"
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

/// The latest sample of each card, sorted by vendor and index. Each vendor's sampler replaces only its own cards.
class LatestCards {
 public:
  [[nodiscard]] std::shared_ptr<const std::vector<gpu::Card>> get() const { return all_.get(); }
  void set(gpu::Vendor vendor, std::vector<gpu::Card> cards);

 private:
  std::mutex writing_;
  Latest<std::vector<gpu::Card>> all_;
};

/// The status that this node's PluginReport should have.
struct WantedReport {
  /// The UID of the stored report that the status follows; empty if there is none.
  std::string uid;
  api::PluginReportStatus status;
  /// Whether the node has accelerators behind a device plugin, and so needs a report.
  bool is_needed = false;
};

/// What the agent's threads tell each other.
struct SharedState {
  LatestCards cards;
  Latest<std::vector<gpu::ContainerDevice>> container_devices;
  /// When kubelet was last asked for what `container_devices` shows, or why it did not answer.
  Latest<Result<os::Steady::time_point>> kubelet_asked_at;
  Latest<std::set<api::ObjectRef>> daemon_pods;
  /// This agent's Node. Its UID is empty until the API server has shown it.
  Latest<api::Meta> node;
  /// The Node's capacity of each extended resource, which counts unhealthy devices too.
  Latest<api::Entries<Quantity>> capacity;
  Latest<plan::DriverWork> driver_work;
  /// Nothing until the API server has shown the Node, or that there is none.
  Latest<std::optional<NodeRequests>> requests;
  /// The first answer about the Node is still to come. It may say that the driver must be left alone.
  std::atomic<bool> is_node_awaited = false;
  DriverAccess driver_access;
  /// An order waits for what the next samples show.
  std::atomic<bool> needs_fresh_samples = false;
  Latest<std::optional<api::OrderAnswer>> answer;
  /// By UID: the node's pods that have not finished. Nothing while the API server does not tell.
  Latest<std::optional<api::Named<api::ObjectRef>>> pods;
  /// This node's PluginReport, which is empty if there is none. Nothing until the API server has told.
  Latest<std::optional<api::PluginReport>> stored_report;
  Latest<std::optional<WantedReport>> wanted_report;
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
