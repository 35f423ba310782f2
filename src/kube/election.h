#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>

#include "api/core.h"
#include "kube/client.h"

namespace dray::kube {

struct LeaseSettings {
  api::ObjectRef lease{.ns = "kube-system", .name = "dray-controller"};
  Duration duration = std::chrono::seconds(15);
};

/// Leader election on a Lease. Expiry is timed on the local clock, so hosts' clocks need not agree.
class Election {
 public:
  /// Give it a client of its own, so that no other traffic can delay a renewal.
  Election(Client& client, LeaseSettings settings, std::string identity);

  /// Returns once this process is the leader, or with Cancelled. `on_waiting` hears each new reason for the wait.
  [[nodiscard]] Result<> acquire(const std::stop_token& stop,
                                 const std::function<void(const std::string&)>& on_waiting);

  /// Renews until told to stop. An error means that the lease is lost.
  [[nodiscard]] Result<> hold(const std::stop_token& stop);

  /// Lets a standby take over at once. Call it only when nothing will write any more.
  [[nodiscard]] Result<> release();

  /// From any thread. It turns false by itself, well before another process can take over, even after a freeze.
  [[nodiscard]] bool leading() const { return Steady::now() < safe_until_.load(); }

 private:
  /// Fails with Conflict while another process holds the lease.
  [[nodiscard]] Result<> claim(const std::stop_token& stop);
  [[nodiscard]] Duration retry_period() const { return settings_.duration * 2 / 15; }

  Client& client_;
  LeaseSettings settings_;
  std::string identity_;
  std::string seen_version_;
  Steady::time_point seen_at_;
  std::atomic<Steady::time_point> safe_until_;
};

/// Whether some controller seems to hold the lease, going by this machine's clock.
[[nodiscard]] Result<bool> lease_is_held(Client& client, const api::ObjectRef& lease);

}  // namespace dray::kube
