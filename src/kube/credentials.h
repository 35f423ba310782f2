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
  explicit CredentialSource(const Config& config) : identity_(config.identity), endpoint_(config.endpoint) {}

  [[nodiscard]] Result<Credentials> get(const std::stop_token& stop);

  /// The server has turned these down, so the next `get` must not come from the cache.
  void reject(const Credentials& credentials);

 private:
  [[nodiscard]] Result<> refresh(const std::stop_token& stop);

  Identity identity_;
  Endpoint endpoint_;
  std::mutex mutex_;
  Credentials cached_;
  Time valid_until_ = Time::min();
};

}  // namespace dray::kube
