#pragma once

#include <array>
#include <future>

#include "os/clock.h"
#include "telemetry/web/config.h"

namespace dray::telemetry::web {

[[nodiscard]] bool is_bcrypt_hash(std::string_view text);

enum class Password : std::uint8_t { Right, Wrong, Unchecked };

/// Checks passwords, one at a time and on another thread, since bcrypt is slow on purpose. No call blocks.
class PasswordChecker {
 public:
  /// What past checks say. Each user's right password is remembered, and the latest wrong one.
  [[nodiscard]] Password recall(const Users& users, const Credentials& credentials) const;
  /// Begins a check, unless one is running or the checker rests after a wrong password. `users` must not be empty.
  void try_check(const Users& users, const Credentials& credentials, os::Steady::time_point now);
  /// Makes the result of a finished check known to `recall`.
  void collect();

 private:
  /// Stands for credentials together with the hash that they were checked against, so that no password is kept.
  using Fingerprint = std::array<unsigned char, 32>;
  [[nodiscard]] static Fingerprint fingerprint_of(const Users& users, const Credentials& credentials);

  struct Outcome {
    bool is_right = false;
    os::Steady::time_point ended;
  };
  struct Check {
    std::string user;
    Fingerprint fingerprint;
    os::Steady::time_point started;
    std::future<Outcome> outcome;
  };

  std::optional<Check> running_;
  os::Steady::time_point rests_until_;
  /// By user name.
  std::map<std::string, Fingerprint> right_;
  std::optional<Fingerprint> latest_wrong_;
};

}  // namespace dray::telemetry::web
