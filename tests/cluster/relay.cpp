#include "cluster/relay.h"

#include <array>
#include <vector>

#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"

namespace dray::test {
namespace {

constexpr int patience_ms = 50;

sockaddr_in loopback(int port) { return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}}; }
sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }
int new_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }
bool send_all(int to, std::string_view data) {
  return send(to, data.data(), data.size(), MSG_NOSIGNAL) == std::ssize(data);
}

/// Empty at the end of the stream.
std::string receive(int from) {
  std::string data(1U << 16U, '\0');
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(recv(from, data.data(), data.size(), 0), 0)));
  return data;
}

/// Waits until `kubectl proxy` says where it listens.
int port_of(const Process& proxy) {
  if (!eventually([&] { return proxy.so_far().out.ends_with('\n'); }))
    throw std::runtime_error("kubectl proxy does not start");
  return std::stoi(std::string(split(proxy.so_far().out, ':').back()));
}

}  // namespace

RelayedServer::RelayedServer(const ControlPlane& plane)
    : proxy_({plane.file("bin/kubectl"), "proxy", "--port=0", "--kubeconfig", plane.file("kubeconfig")}),
      relay_(port_of(proxy_)) {}

Relay::Relay(int upstream_port) : upstream_port_(upstream_port), listener_(new_socket()) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  if (bind(listener_, generic(address), size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic(address), &size) != 0)
    throw std::runtime_error("the relay cannot listen");
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

Relay::~Relay() {
  acceptor_ = {};
  close(listener_);
}

void Relay::accept_all(const std::stop_token& stop) {
  std::vector<std::jthread> connections;
  while (!stop.stop_requested()) {
    if (pollfd waiting{listener_, POLLIN}; poll(&waiting, 1, patience_ms) != 1) continue;
    connections.emplace_back([this, stop, client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)] {
      const int server = new_socket();
      if (sockaddr_in address = loopback(upstream_port_); connect(server, generic(address), sizeof address) == 0)
        pass_on(client, server, stop);
      close(server);
      close(client);
    });
  }
}

bool Relay::refuses(int client, std::string_view data) {
  const int status = refusal_;
  if (status == 0 || !data.contains(" HTTP/1.1\r\n") || ++requests_ % 2 == 0) return false;
  ++refused_;
  send_all(client,
           fmt::format("HTTP/1.1 {} No\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status));
  return true;
}

bool Relay::resets(int client) {
  if (resets_ <= 0) return false;
  --resets_;
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(client, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  return true;
}

bool Relay::answers_version(int client, std::string_view data) const {
  if (minor_ == 0 || !data.starts_with("GET /version ")) return false;
  const std::string body = fmt::format(R"({{"minor": "{}"}})", minor_.load());
  return send_all(
      client, fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}", body.size(), body));
}

void Relay::pass_on(int client, int server, const std::stop_token& stop) {
  int stalls_at_request = stalls_;
  bool is_watch = false;
  for (const int cuts = cuts_; cuts == cuts_ && !stop.stop_requested();) {
    const bool is_stalled = is_watch && stalls_at_request != stalls_;
    std::array ends{pollfd{client, POLLIN}, pollfd{is_stalled ? -1 : server, POLLIN}};
    poll(ends.data(), ends.size(), patience_ms);
    if (ends[0].revents != 0) {
      const std::string data = receive(client);
      if (data.empty() || refuses(client, data) || resets(client) || answers_version(client, data)) return;
      if (!send_all(server, data)) return;
      is_watch = data.contains("watch=true");
      stalls_at_request = stalls_;
    }
    if (ends[1].revents != 0) {
      const std::string data = receive(server);
      if (data.empty() || !send_all(client, data)) return;
    }
  }
}

}  // namespace dray::test
