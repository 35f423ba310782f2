#pragma once

#include <map>
#include <thread>
#include <vector>

#include "controller/runtime/message.h"
#include "kube/unreadable.h"
#include "telemetry/metrics.h"

namespace dray::controller {

/// Starts a thread for each kind that the controllers need. Destroying the threads ends the watches.
[[nodiscard]] std::vector<std::jthread> start_watches(kube::Client& client, Mailbox& mailbox);
/// For the events of starting kubelets. No controller waits for this watch, and without it no slice is restored.
[[nodiscard]] std::jthread watch_kubelet_starts(kube::Client& client, Mailbox& mailbox);

/// Follows how the watches fare, and logs each change.
class WatchStatus {
 public:
  void observe(const kube::WatchHealth& health);
  void observe(const api::Update& update);

  /// Fails unless every watch that the controllers cannot do without is up to date.
  [[nodiscard]] Result<> check() const;
  [[nodiscard]] bool is_watching(api::Kind kind) const;
  /// Whether the server lacks a kind that dray can do without: a cluster without rules gets overlays, one without DRA
  /// has only device plugins, and one without those CRDs has no upgrades or no watchdog.
  [[nodiscard]] bool is_absent(const kube::WatchHealth& health) const;

  void measure(telemetry::Metrics& metrics) const;

 private:
  [[nodiscard]] bool keeps_from_acting(const kube::WatchHealth& health) const;

  bool has_seen_dra_ = false;
  std::map<api::Kind, kube::WatchHealth> latest_;
  kube::UnreadableObjects unreadable_;
};

}  // namespace dray::controller
