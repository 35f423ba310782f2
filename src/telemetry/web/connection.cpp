#include "telemetry/web/connection.h"

namespace dray::telemetry::web {
namespace {

/// Longer than the usual intervals between scrapes.
constexpr Duration idle_timeout = std::chrono::minutes(2);
/// A read takes a whole TLS record, since poll() cannot see what is left of one inside OpenSSL.
constexpr std::size_t largest_tls_record = std::size_t{16} << 10U;

}  // namespace

Connection::Connection(Client client, std::shared_ptr<const TlsContext> tls, const ServerOptions& options, Instant now)
    : stream_(std::move(client.socket), std::move(tls)),
      host_(client.host),
      read_timeout_(options.read_timeout),
      write_timeout_(options.write_timeout),
      deadline_(now + read_timeout_),
      last_progress_(now) {}

bool Connection::awaits_reply() const {
  return phase_ == Phase::Received || phase_ == Phase::Authenticating || phase_ == Phase::Queued;
}

pollfd Connection::interest() const {
  const int socket = stream_.descriptor();
  if (awaits_reply()) return {.fd = socket};  // A broken connection is reported without being asked for.
  if (phase_ == Phase::Finishing) return {.fd = socket, .events = POLLRDHUP};
  return {.fd = socket, .events = blocked_ == Blocked::UntilReadable ? short{POLLIN} : short{POLLOUT}};
}

void Connection::transfer(Instant now) {
  if (phase_ == Phase::Idle) enter(Phase::Reading, now + read_timeout_);
  if (phase_ == Phase::Reading) return read(now);
  if (phase_ == Phase::Writing) return write(now);
  close();
}

void Connection::read(Instant now) {
  std::array<char, largest_tls_record> buffer{};
  const Transferred count = stream_.read(buffer);
  if (!count) return wait(count.error());
  blocked_ = Blocked::UntilReadable;
  input_.append(buffer.data(), *count);
  auto parsed = parse_request(input_);
  if (parsed && !*parsed) return;

  std::string().swap(input_);
  last_progress_ = now;
  request_ = parsed.value_or(std::nullopt).value_or(Request{});
  enter(Phase::Received, now + write_timeout_);
  if (!parsed) send(short_reply(parsed.error()), now);
}

void Connection::send(const Reply& reply, Instant now) {
  head_ = head_of(reply, request_.keeps_alive);
  body_ = request_.omits_body ? nullptr : reply.body;
  request_.credentials.reset();
  written_ = 0;
  last_progress_ = now;
  blocked_ = Blocked::UntilWritable;
  phase_ = Phase::Writing;
}

void Connection::write(Instant now) {
  const std::string_view head = head_;
  const std::string_view body = body_ ? std::string_view(*body_) : std::string_view();
  while (written_ < head.size() + body.size()) {
    const Transferred count =
        stream_.write(written_ < head.size() ? head.substr(written_) : body.substr(written_ - head.size()));
    if (!count) return wait(count.error());
    written_ += *count;
    last_progress_ = now;
  }
  body_.reset();
  blocked_ = Blocked::UntilReadable;
  if (request_.keeps_alive) return enter(Phase::Idle, now + idle_timeout);
  stream_.finish();
  phase_ = Phase::Finishing;
}

void Connection::wait(Blocked reason) {
  blocked_ = reason;
  if (reason == Blocked::ForGood) close();
}

void Connection::enter(Phase phase, Instant deadline) {
  phase_ = phase;
  deadline_ = deadline;
}

void Connection::retire() {
  request_.keeps_alive = false;
  if (phase_ != Phase::Writing && phase_ != Phase::Finishing) close();
}

void Connection::close() {
  phase_ = Phase::Closed;
  stream_.abandon();
  body_.reset();
}

std::vector<Connection*> those_of(Connections& connections, const std::function<bool(const Connection&)>& is_wanted) {
  std::vector<Connection*> selected;
  for (Connection& connection : connections) {
    if (is_wanted(connection)) selected.push_back(&connection);
  }
  return selected;
}

std::map<Host, int> count_by_host(std::span<Connection* const> connections) {
  std::map<Host, int> counts;
  for (const Connection* connection : connections) ++counts[connection->host()];
  return counts;
}

}  // namespace dray::telemetry::web
