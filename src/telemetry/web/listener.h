#pragma once

#include <array>
#include <cstdint>

#include "telemetry/server.h"
#include "telemetry/web/descriptor.h"

namespace dray::telemetry::web {

/// A client's IP address, without its port.
using Host = std::array<std::uint8_t, 16>;

struct Client {
  Descriptor socket;
  Host host{};
};

/// A listening TCP socket. Neither it nor the sockets that it gives ever block.
class Listener {
 public:
  [[nodiscard]] static Result<Listener> open(const ListenAddress& address);

  /// Fails with NotFound if no client waits, and with Throttled if the process has no file or memory left for one.
  [[nodiscard]] Result<Client> accept() const;
  [[nodiscard]] int port() const;
  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  explicit Listener(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace dray::telemetry::web
