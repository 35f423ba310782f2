#pragma once

// The file of --web-config-file, in the format of Prometheus' exporter-toolkit.

#include <filesystem>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "telemetry/web/http.h"

namespace dray::telemetry::web {

/// Certificates or a key, written into the configuration or kept in a file that it names.
struct Pem {
  std::filesystem::path file;
  std::string text;

  [[nodiscard]] bool is_given() const { return !file.empty() || !text.empty(); }
  bool operator==(const Pem&) const = default;
};

/// What the server does about the certificates of clients.
struct ClientAuth {
  bool is_requested = false;
  bool is_required = false;
  bool is_verified = false;

  bool operator==(const ClientAuth&) const = default;
};

enum class TlsVersion : std::uint8_t { Tls12, Tls13 };

struct TlsConfig {
  Pem certificate;
  Pem key;
  /// If it is not given, clients are verified against the system's authorities.
  Pem client_ca;
  ClientAuth client_auth;
  /// A client's certificate must have one of these subject alternative names; empty for any.
  std::vector<std::string> client_names;
  TlsVersion min_version = TlsVersion::Tls12;
  TlsVersion max_version = TlsVersion::Tls13;
  /// By their names at IANA; empty for the defaults.
  std::vector<std::string> cipher_suites;
  bool prefers_own_cipher_order = true;
  /// By their names in OpenSSL; empty for the defaults.
  std::vector<std::string> curves;

  bool operator==(const TlsConfig&) const = default;
};

/// A token bucket that holds `burst` requests, and gains one in each `interval`.
struct RateLimit {
  Duration interval{};
  std::int64_t burst = 0;

  bool operator==(const RateLimit&) const = default;
};

/// By user name, the bcrypt hash of the password.
using Users = std::map<std::string, std::string>;

struct Config {
  std::optional<TlsConfig> tls;
  Users users;
  /// The file has the key basic_auth_users, and no user under it.
  bool has_empty_user_list = false;
  /// Added to the replies.
  Headers headers;
  std::optional<RateLimit> rate_limit;

  [[nodiscard]] bool requires_certificate() const { return tls && tls->client_auth.is_required; }
  [[nodiscard]] bool verifies_certificates() const { return tls && tls->client_auth.is_verified; }
  bool operator==(const Config&) const = default;
};

/// Any key or value that would not be honoured is an error, since it may have been meant to protect something.
[[nodiscard]] Result<Config> parse_config(std::string bytes);
/// Also fills in the text of each `Pem` that names a file. A relative path starts at the folder of `file`.
[[nodiscard]] Result<Config> read_config(const std::filesystem::path& file);

}  // namespace dray::telemetry::web
