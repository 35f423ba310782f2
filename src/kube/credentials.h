#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "kube/config.h"

namespace dray::kube {

struct Credentials {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::string username;
  std::string password;
  bool operator==(const Credentials&) const = default;
};

/// Keeps credentials fresh, for any number of threads: rereads rotated files and reruns an exec plugin.
class CredentialSource {
 public:
  /// Without `plugin_timeout`, an exec plugin may run for a minute, or without limit if it can ask the user at a
  /// terminal.
  explicit CredentialSource(const Config& config, std::optional<Duration> plugin_timeout = std::nullopt)
      : identity_(config.identity), endpoint_(config.endpoint), plugin_timeout_(plugin_timeout) {}

  [[nodiscard]] Result<Credentials> get(const std::stop_token& stop);

  /// Reports that the server has rejected these credentials, so that the next `get` fetches new ones.
  void reject(const Credentials& credentials);

 private:
  [[nodiscard]] Result<> refresh(const std::stop_token& stop);

  Identity identity_;
  Endpoint endpoint_;
  std::optional<Duration> plugin_timeout_;
  std::mutex mutex_;
  Credentials cached_;
  Time valid_until_ = Time::min();
};

}  // namespace dray::kube
