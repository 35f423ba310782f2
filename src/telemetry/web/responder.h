#pragma once

#include "telemetry/web/passwords.h"
#include "telemetry/web/scrapes.h"

namespace dray::telemetry::web {

/// Decides who may see which page, and when.
class Responder {
 public:
  Responder(const ServerOptions& options, Pages pages)
      : pages_(std::move(pages)), probes_(options.probes), scrapes_(options.max_concurrent_scrapes) {}

  /// Takes each request that awaits a reply as far as it can go now. Call it again soon if any still waits.
  void respond(Connections& connections, const Config& config, Instant now);

 private:
  // Each of these steps returns the reply, or nothing if the request goes on or has to wait.
  [[nodiscard]] std::optional<Reply> screen(Connection& connection, const Config& config, Instant now);
  [[nodiscard]] std::optional<Reply> authenticate(Connection& connection, const Users& users) const;
  [[nodiscard]] std::optional<Reply> serve(const Request& request, Connections& connections, Instant now);

  [[nodiscard]] bool take_token(const RateLimit& limit, Instant now);
  void check_next_password(Connections& connections, const Users& users, Instant now);

  Pages pages_;
  std::set<std::string> probes_;
  PasswordChecker passwords_;
  Scrapes scrapes_;
  /// How many tokens the rate limit's bucket lacked when one was last asked for.
  double spent_tokens_ = 0;
  Instant tokens_counted_;
};

}  // namespace dray::telemetry::web
