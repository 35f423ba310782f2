#pragma once

#include <functional>
#include <vector>

#include "controller/workers.h"
#include "kube/client.h"
#include "plan/write.h"
#include "telemetry/metrics.h"

namespace dray::controller {

/// What the controller acts through.
struct Outlet {
  kube::Client& client;
  Workers& workers;
  telemetry::Metrics& metrics;

  /// Performs the writes in order and stops at the first failure. `then` runs on the controller's thread.
  void write(std::vector<plan::Write> writes, std::function<void(const Result<>&)> then,
             Priority priority = Priority::Enforce) const;

  /// Logs an event now, and sends it when nothing more urgent waits.
  void announce(const api::Event& event) const;
};

}  // namespace dray::controller
