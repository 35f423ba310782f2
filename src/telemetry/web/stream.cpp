#include "telemetry/web/stream.h"

#include <cerrno>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

namespace dray::telemetry::web {
namespace {

Transferred socket_outcome(ssize_t returned, Blocked if_not_ready) {
  if (returned > 0) return static_cast<std::size_t>(returned);
  return std::unexpected(returned < 0 && (errno == EAGAIN || errno == EINTR) ? if_not_ready : Blocked::ForGood);
}

}  // namespace

Transferred Stream::choose_protocol() {
  char first = 0;
  const Transferred peeked = socket_outcome(recv(socket_.get(), &first, 1, MSG_PEEK), Blocked::UntilReadable);
  if (!peeked) return peeked;
  if (first != SSL3_RT_HANDSHAKE) {
    tls_.reset();
    return peeked;
  }
  session_ = tls_->begin(socket_.get());
  return session_ ? peeked : std::unexpected(Blocked::ForGood);
}

Transferred Stream::tls_outcome(int returned) const {
  if (returned > 0) return static_cast<std::size_t>(returned);
  switch (SSL_get_error(session_.get(), returned)) {
    case SSL_ERROR_WANT_READ:
      return std::unexpected(Blocked::UntilReadable);
    case SSL_ERROR_WANT_WRITE:
      return std::unexpected(Blocked::UntilWritable);
    default:
      return std::unexpected(Blocked::ForGood);
  }
}

Transferred Stream::read(std::span<char> buffer) {
  if (tls_ && !session_) DRAY_TRY(choose_protocol());
  if (!session_) return socket_outcome(recv(socket_.get(), buffer.data(), buffer.size(), 0), Blocked::UntilReadable);
  ERR_clear_error();  // OpenSSL would take another client's error for this one's.
  return tls_outcome(SSL_read(session_.get(), buffer.data(), static_cast<int>(buffer.size())));
}

Transferred Stream::write(std::string_view bytes) {
  if (!session_) return socket_outcome(send(socket_.get(), bytes.data(), bytes.size(), 0), Blocked::UntilWritable);
  ERR_clear_error();
  return tls_outcome(SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

bool Stream::is_in_handshake() const { return session_ && SSL_is_init_finished(session_.get()) == 0; }

void Stream::finish() {
  if (session_) SSL_shutdown(session_.get());
  shutdown(socket_.get(), SHUT_WR);
}

}  // namespace dray::telemetry::web
