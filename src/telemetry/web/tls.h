#pragma once

#include <openssl/types.h>

#include "telemetry/web/config.h"

namespace dray::telemetry::web {

struct FreeTls {
  void operator()(SSL_CTX* context) const;
  void operator()(SSL* session) const;
};
using TlsSession = std::unique_ptr<SSL, FreeTls>;

/// The server's certificate, and its rules for clients.
class TlsContext {
 public:
  /// The texts of the configuration's files must have been read.
  [[nodiscard]] static Result<std::shared_ptr<const TlsContext>> make(const TlsConfig& config);

  /// The server's end of TLS on a socket; null if there is no memory. The first read performs the handshake.
  [[nodiscard]] TlsSession begin(int socket) const;
  /// Whether the client of a finished handshake has the certificate that the rules require, if they require one.
  /// The handshake itself fails only for a certificate that cannot be verified, so that kubelet can probe without one.
  [[nodiscard]] bool admits(const SSL& session) const;

 private:
  std::unique_ptr<SSL_CTX, FreeTls> context_;
  bool requires_certificate_ = false;
  std::vector<std::string> client_names_;
};

}  // namespace dray::telemetry::web
