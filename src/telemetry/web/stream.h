#pragma once

#include <span>

#include "telemetry/web/descriptor.h"
#include "telemetry/web/tls.h"

namespace dray::telemetry::web {

/// Why no byte was transferred. With TLS, a read may need the socket to be writable, and a write readable.
enum class Blocked : std::uint8_t { UntilReadable, UntilWritable, ForGood };
using Transferred = std::expected<std::size_t, Blocked>;

/// A client's socket, with or without TLS. No call blocks.
class Stream {
 public:
  /// With a `tls` that is not null, the client's first byte says whether it speaks TLS: probes need not.
  Stream(Descriptor socket, std::shared_ptr<const TlsContext> tls) : socket_(std::move(socket)), tls_(std::move(tls)) {}

  [[nodiscard]] Transferred read(std::span<char> buffer);
  [[nodiscard]] Transferred write(std::string_view bytes);
  /// Tells the client that nothing more will be written.
  void finish();
  /// Frees the memory of TLS. Nothing may be read or written afterwards.
  void abandon() { session_.reset(); }

  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] bool is_encrypted() const { return session_ != nullptr; }
  [[nodiscard]] bool is_in_handshake() const;
  [[nodiscard]] bool meets_certificate_rules() const { return session_ && tls_->admits(*session_); }

 private:
  [[nodiscard]] Transferred choose_protocol();
  [[nodiscard]] Transferred tls_outcome(int returned) const;

  Descriptor socket_;
  std::shared_ptr<const TlsContext> tls_;
  TlsSession session_;
};

}  // namespace dray::telemetry::web
