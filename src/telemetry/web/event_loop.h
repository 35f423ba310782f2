#pragma once

#include <stop_token>

#include "telemetry/web/live_config.h"
#include "telemetry/web/responder.h"

namespace dray::telemetry::web {

/// Accepts clients and moves their bytes, on one thread. When it has no room for a new client, an old one has to go:
/// refusing the new one would let idle connections lock out kubelet and Prometheus.
class EventLoop {
 public:
  EventLoop(const ServerOptions& options, Pages pages, LiveConfig config, Listener listener);

  void run(const std::stop_token& stop);

 private:
  /// Sleeps until there is something to do. Returns what happened to each connection, and then to the listener.
  [[nodiscard]] std::vector<pollfd> wait() const;
  void follow_config(Instant now);
  void accept_clients(Instant now);
  void evict_one();
  void limit_handshakes();
  void remove_closed();

  ServerOptions options_;
  LiveConfig config_;
  Listener listener_;
  Responder responder_;
  std::size_t most_connections_;
  Connections connections_;
  Instant accepts_from_;
};

}  // namespace dray::telemetry::web
