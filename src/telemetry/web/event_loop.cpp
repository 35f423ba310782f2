#include "telemetry/web/event_loop.h"

#include <algorithm>
#include <csignal>

#include <sys/resource.h>
#include <sys/socket.h>

namespace dray::telemetry::web {
namespace {

using namespace std::chrono_literals;

/// How soon the loop looks again at a request that waits, or at a listener for which there was no file.
constexpr Duration retry_interval = 20ms;

/// OpenSSL holds 50 KB for an unfinished handshake, and a client can make that 180.
constexpr std::size_t most_handshakes = 8;

/// Clients get at most a quarter of the process' files, since its real work needs some too.
std::size_t connection_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<std::size_t>(files.rlim_cur / 4, 4, 64);
}

/// Writing to a client that has gone must be an error and no signal. OpenSSL cannot be told so for each write.
void block_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

/// Closes a connection of the host that has the most of these: the one that has gone longest without progress.
void close_most_dispensable(std::span<Connection* const> candidates) {
  if (candidates.empty()) return;
  const auto counts = count_by_host(candidates);
  const auto rank = [&](const Connection* each) { return std::pair(-counts.at(each->host()), each->last_progress()); };
  std::ranges::min(candidates, {}, rank)->close();
}

}  // namespace

EventLoop::EventLoop(const ServerOptions& options, Pages pages, LiveConfig config, Listener listener)
    : options_(options),
      config_(std::move(config)),
      listener_(std::move(listener)),
      responder_(options, std::move(pages)),
      most_connections_(connection_limit()) {}

void EventLoop::run(const std::stop_token& stop) {
  block_sigpipe();
  const std::stop_callback wake(stop, [&] { shutdown(listener_.descriptor(), SHUT_RDWR); });
  while (!stop.stop_requested()) {
    const std::vector<pollfd> events = wait();
    const Instant now = os::Steady::now();
    follow_config(now);
    auto event = events.begin();
    for (Connection& connection : connections_) {
      if (event->revents != 0) connection.transfer(now);
      if (connection.deadline() <= now) connection.close();
      if (connection.stream().is_in_handshake()) limit_handshakes();
      ++event;
    }
    responder_.respond(connections_, config_.get(), now);
    remove_closed();
    if (event->revents != 0) accept_clients(now);
  }
}

std::vector<pollfd> EventLoop::wait() const {
  const Instant now = os::Steady::now();
  const bool is_accepting = accepts_from_ <= now;
  Instant until = is_accepting ? now + 1h : accepts_from_;
  std::vector<pollfd> events;
  for (const Connection& connection : connections_) {
    events.push_back(connection.interest());
    until = std::min(until, connection.awaits_reply() ? now + retry_interval : connection.deadline());
  }
  events.push_back({.fd = is_accepting ? listener_.descriptor() : -1, .events = POLLIN});
  const Duration timeout = std::max(std::chrono::ceil<Duration>(until - now), 0ms);
  if (poll(events.data(), events.size(), static_cast<int>(timeout.count())) < 0) os::sleep_for(retry_interval, {});
  return events;
}

void EventLoop::follow_config(Instant now) {
  const auto tls_before = config_.tls();
  config_.refresh(now);
  if (config_.tls() == tls_before) return;
  // These clients were let in by rules that no longer hold.
  for (Connection& connection : connections_) connection.retire();
}

void EventLoop::accept_clients(Instant now) {
  // Only a few in each round, so that a new client is heard before the later ones could displace it.
  for (std::size_t accepted = 0; accepted < most_connections_ / 4; ++accepted) {
    Result<Client> client = listener_.accept();
    // Without a free file, accepting fails even if nobody waits. That somebody does is known only for the first.
    if (failed_with(client, Fault::Throttled) && accepted == 0) {
      if (connections_.empty()) accepts_from_ = now + retry_interval;
      evict_one();
    }
    if (!client) return;
    if (connections_.size() >= most_connections_) evict_one();
    connections_.emplace_back(*std::move(client), config_.tls(), options_, now);
  }
}

void EventLoop::evict_one() {
  close_most_dispensable(those_of(connections_, [](const Connection& /*each*/) { return true; }));
  remove_closed();
}

void EventLoop::limit_handshakes() {
  const auto unfinished =
      those_of(connections_, [](const Connection& each) { return each.stream().is_in_handshake(); });
  if (unfinished.size() > most_handshakes) close_most_dispensable(unfinished);
}

void EventLoop::remove_closed() {
  connections_.remove_if([](const Connection& each) { return each.phase() == Phase::Closed; });
}

}  // namespace dray::telemetry::web
