#pragma once

#include <list>

#include <poll.h>

#include "os/clock.h"
#include "telemetry/web/listener.h"
#include "telemetry/web/stream.h"

namespace dray::telemetry::web {

using Instant = os::Steady::time_point;

enum class Phase : std::uint8_t {
  /// Between two requests.
  Idle,
  Reading,
  /// In these three the request is complete, and waits for the `Responder`: for a first look, for the check of its
  /// password, or for its turn among the scrapes.
  Received,
  Authenticating,
  Queued,
  Writing,
  /// The last reply is written. Closing a socket that has unread input would destroy that reply, so the client is
  /// left to close first.
  Finishing,
  Closed,
};

/// One client's connection. It holds one request or one reply at a time, and every phase has a deadline.
class Connection {
 public:
  Connection(Client client, std::shared_ptr<const TlsContext> tls, const ServerOptions& options, Instant now);

  /// What `transfer` waits for.
  [[nodiscard]] pollfd interest() const;
  /// Reads or writes what the socket allows.
  void transfer(Instant now);
  /// Moves a request that has not been answered yet to Authenticating or Queued.
  void defer(Phase phase) { phase_ = phase; }
  void send(const Reply& reply, Instant now);
  /// Takes no further request. A reply that is being written is completed.
  void retire();
  /// The socket is closed when the connection is destroyed.
  void close();

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool awaits_reply() const;
  [[nodiscard]] const Request& request() const { return request_; }
  /// The body that is being written; null if there is none.
  [[nodiscard]] const Body& body() const { return body_; }
  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] const Host& host() const { return host_; }
  [[nodiscard]] Instant deadline() const { return deadline_; }
  /// When the client last connected, completed a request, or took a part of a reply.
  [[nodiscard]] Instant last_progress() const { return last_progress_; }

 private:
  void read(Instant now);
  void write(Instant now);
  void wait(Blocked reason);
  void enter(Phase phase, Instant deadline);

  Stream stream_;
  Host host_;
  Duration read_timeout_;
  Duration write_timeout_;
  Phase phase_ = Phase::Reading;
  Blocked blocked_ = Blocked::UntilReadable;
  Instant deadline_;
  Instant last_progress_;
  std::string input_;
  Request request_;
  std::string head_;
  Body body_;
  /// How much of the head and the body has been written.
  std::size_t written_ = 0;
};

/// In the order of their arrival.
using Connections = std::list<Connection>;

[[nodiscard]] std::vector<Connection*> those_of(Connections& connections,
                                                const std::function<bool(const Connection&)>& is_wanted);
[[nodiscard]] std::map<Host, int> count_by_host(std::span<Connection* const> connections);

}  // namespace dray::telemetry::web
