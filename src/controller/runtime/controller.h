#pragma once

#include <functional>
#include <optional>
#include <set>

#include "controller/runtime/clock.h"
#include "controller/runtime/evictor.h"
#include "controller/runtime/writer.h"
#include "plan/context.h"
#include "telemetry/metrics.h"

namespace dray::controller {

/// What all controllers know of the cluster. Only the Manager changes it.
struct ClusterState {
  fleet::Fleet fleet;
  plan::Coverage coverage;
  api::Features features;
  /// The optional kinds for which the server has no CRD or API.
  std::set<api::Kind> absent_kinds;

  [[nodiscard]] plan::Context at(Time now) const { return {fleet, coverage, features, now}; }
};

/// What the Manager lends to each controller.
struct Runtime {
  const ClusterState& state;
  Clock clock;
  Writer& writer;
  Evictor& evictor;
  telemetry::Metrics& metrics;
  /// Stops all controllers until the server's features have been probed again.
  std::function<void()> recheck_features;
};

struct Changes {
  fleet::Changes objects;
  /// The taints, patches, pools and nodes whose enforcement those objects bear on.
  plan::StaleKeys stale;
};

/// A controller as the Manager sees it. To write one, derive from KeyedController.
class Controller {
 public:
  virtual ~Controller() = default;

  /// Queues the keys that these changes put out of date.
  virtual void enqueue(const Changes& changes) = 0;

  /// Sets the controller's gauges. It is called about once a second, also on a standby.
  virtual void measure() const {}

  /// Reconciles the keys that are due, and starts the requests that result.
  virtual void run(Time now) = 0;
  /// When `run` has work to do even if nothing changes.
  [[nodiscard]] virtual std::optional<Time> next_run(Time now) const = 0;

  /// Withdraws the evictions that are waiting. The next `run` decides them again.
  virtual void suspend() = 0;

  virtual void note_echo(const api::ObjectId& id) = 0;
  virtual void note_refusal(const Evictor::Attempt& attempt) = 0;
};

}  // namespace dray::controller
