#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>

#include "api/core.h"
#include "kube/client.h"
#include "os/clock.h"

namespace dray::kube {

struct LeaseSettings {
  api::ObjectRef lease{.ns = "kube-system", .name = "dray-controller"};
  Duration duration = std::chrono::seconds(15);
  /// What the holder tells the Lease's readers of itself.
  api::Labels annotations;
};

/// Leader election on a Lease. Expiry is timed on the local clock, so hosts' clocks need not agree.
class LeaderElection {
 public:
  /// Give it a client of its own, so that no other traffic can delay a renewal.
  LeaderElection(Client& client, LeaseSettings settings, std::string identity);

  /// Returns once this process is the leader, or with Cancelled. `on_waiting` is told each new reason for the wait,
  /// which is a Conflict while another process holds the lease.
  [[nodiscard]] Result<> acquire(const std::stop_token& stop, const std::function<void(const Error&)>& on_waiting);

  /// Keeps renewing the lease until a stop is requested. An error means that the lease is lost.
  [[nodiscard]] Result<> hold(const std::stop_token& stop);

  /// Gives up the lease, so that a standby takes over at once. Call it only when nothing will write any more.
  [[nodiscard]] Result<> release();

  /// Whether this process may act as the leader; safe from any thread. Without renewals it turns false well before
  /// another process can take over, even if this one was frozen.
  [[nodiscard]] bool leading() const { return os::Steady::now() < safe_until_.load(); }

 private:
  /// Takes or renews the lease. Fails with Conflict while another process holds it.
  [[nodiscard]] Result<> try_acquire_or_renew(const std::stop_token& stop);
  [[nodiscard]] Duration retry_period() const { return settings_.duration * 2 / 15; }

  Client& client_;
  LeaseSettings settings_;
  std::string identity_;
  std::string seen_version_;
  os::Steady::time_point seen_at_;
  std::atomic<os::Steady::time_point> safe_until_;
};

/// Whether some controller seems to hold the lease, going by this machine's clock.
[[nodiscard]] Result<bool> lease_is_held(Client& client, const api::ObjectRef& lease);

}  // namespace dray::kube
