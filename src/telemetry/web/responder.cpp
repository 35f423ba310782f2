#include "telemetry/web/responder.h"

#include "base/lookup.h"

namespace dray::telemetry::web {
namespace {

/// Where the configuration keeps strangers out, they learn a probe's status and not its text.
Reply probe_reply(const Result<std::string>& page, const Stream& stream, const Config& config) {
  const bool is_stranger = !config.users.empty() || (config.tls && !stream.meets_certificate_rules());
  if (is_stranger) return short_reply(page ? Status::Ok : Status::Unavailable);
  if (!page) return short_reply(Status::Unavailable, page.error().message);
  return {.body = std::make_shared<const std::string>(*page)};
}

}  // namespace

void Responder::respond(Connections& connections, const Config& config, Instant now) {
  passwords_.collect();
  std::vector<Connection*> waiting = those_of(connections, &Connection::awaits_reply);
  std::ranges::stable_sort(waiting, {}, &Connection::last_progress);
  for (Connection* connection : waiting) {
    std::optional<Reply> reply;
    if (connection->phase() == Phase::Received) reply = screen(*connection, config, now);
    if (connection->phase() == Phase::Authenticating) reply = authenticate(*connection, config.users);
    if (connection->phase() == Phase::Queued) reply = serve(connection->request(), connections, now);
    if (!reply) continue;
    reply->headers = config.headers;
    connection->send(*reply, now);
  }
  check_next_password(connections, config.users, now);
}

std::optional<Reply> Responder::screen(Connection& connection, const Config& config, Instant now) {
  const std::string& path = connection.request().path;
  const Stream& stream = connection.stream();
  if (const auto* page = find_in(pages_, path); page && probes_.contains(path))
    return probe_reply((*page)(), stream, config);
  if (config.tls && !stream.is_encrypted())
    return short_reply(Status::BadRequest, "this page is served only over HTTPS");
  if (config.tls && !stream.meets_certificate_rules())
    return short_reply(Status::Forbidden, "this page needs a client certificate that the web configuration allows");
  if (config.rate_limit && !take_token(*config.rate_limit, now)) return short_reply(Status::TooManyRequests);
  connection.defer(config.users.empty() ? Phase::Queued : Phase::Authenticating);
  return std::nullopt;
}

std::optional<Reply> Responder::authenticate(Connection& connection, const Users& users) const {
  const std::optional<Credentials>& credentials = connection.request().credentials;
  const Password password = credentials ? passwords_.recall(users, *credentials) : Password::Wrong;
  if (password == Password::Wrong) return short_reply(Status::Unauthorized);
  if (password == Password::Right) connection.defer(Phase::Queued);
  return std::nullopt;
}

std::optional<Reply> Responder::serve(const Request& request, Connections& connections, Instant now) {
  const auto page = pages_.find(request.path);
  if (page == pages_.end()) return short_reply(Status::NotFound);
  if (!scrapes_.make_room(connections, now)) return std::nullopt;
  const Result<Body> text = scrapes_.copy_of(*page, connections, now);
  return text ? Reply{.body = *text} : short_reply(Status::Unavailable, text.error().message);
}

bool Responder::take_token(const RateLimit& limit, Instant now) {
  const double gained = std::chrono::duration<double>(now - tokens_counted_) / limit.interval;
  spent_tokens_ = std::max(spent_tokens_ - gained, 0.0);
  tokens_counted_ = now;
  if (spent_tokens_ + 1 > static_cast<double>(limit.burst)) return false;
  ++spent_tokens_;
  return true;
}

/// The host with the fewest waiting passwords goes first, so that one that guesses passwords delays only itself.
void Responder::check_next_password(Connections& connections, const Users& users, Instant now) {
  const auto waiting =
      those_of(connections, [](const Connection& each) { return each.phase() == Phase::Authenticating; });
  if (waiting.empty()) return;
  const auto counts = count_by_host(waiting);
  const Connection* next = std::ranges::min(
      waiting, {}, [&](const Connection* each) { return std::pair(counts.at(each->host()), each->last_progress()); });
  if (const auto& credentials = next->request().credentials) passwords_.try_check(users, *credentials, now);
}

}  // namespace dray::telemetry::web
